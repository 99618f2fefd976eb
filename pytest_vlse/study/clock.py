"""CPU time, with that of child processes, and the pace of the machine that spends it."""

import hashlib
import os
import platform
import re
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from pytest_vlse.results.record import Timing

if sys.platform != "win32":
    import resource

_SAMPLE = np.sin(np.arange(144.0)).reshape(24, 6)
_PACE_LASTS_SECONDS = 0.02  # A probe takes about a hundredth of this.


class Stopwatch:
    """Counts from its making. The children are read outside the span, as that takes time."""

    def __init__(self) -> None:
        self._children = _of_children()
        self._own = time.process_time()

    def read(self) -> float:
        own = time.process_time() - self._own
        return own + max(_of_children() - self._children, 0.0)


def _of_children() -> float:
    if sys.platform == "win32":
        return 0.0
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    living = _of_living_children(os.getpid()) if _has_children() else 0.0
    return ended.ru_utime + ended.ru_stime + living


def _has_children() -> bool:
    """One system call, which neither waits nor reaps, spares most cases the reading of /proc."""
    if sys.platform != "linux":
        return False
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _of_living_children(parent: int) -> float:
    """Such as a pool's workers. Only Linux tells; psutil would take milliseconds to ask."""
    total = 0.0
    for child in _children(parent):
        with suppress(OSError, IndexError):  # It may have ended meanwhile.
            fields = _read(f"/proc/{child}/stat").rpartition(b")")[2].split()
            of_its_ended = (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
            own = time.clock_gettime(~child << 3 | 2)  # the id that clock_getcpuclockid gives
            total += own + of_its_ended + _of_living_children(child)
    return total


def _children(parent: int) -> list[int]:
    found: list[int] = []
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{parent}/task"):  # noqa: PTH208 (Path is slower)
            with suppress(OSError):
                found += map(int, _read(f"/proc/{parent}/task/{thread}/children").split())
    return found


def _read(path: str) -> bytes:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.read(descriptor, 2**16)
    finally:
        os.close(descriptor)


class _Pace:
    def __init__(self) -> None:
        self._seconds, self._until = 0.0, 0.0

    def latest(self) -> float:
        if time.perf_counter() > self._until:
            start = time.process_time()
            _probe()
            self._seconds = round(time.process_time() - start, 7)
            self._until = time.perf_counter() + _PACE_LASTS_SECONDS
        return self._seconds


def _probe() -> None:
    """Fixed and varied work, done once: a busy machine slows a fit mostly by emptying caches."""
    distances = ((_SAMPLE[:, None] - _SAMPLE) ** 2).sum(axis=2)
    weights = np.linalg.solve(np.exp(-distances) + np.eye(24), _SAMPLE.std(axis=1))
    sorted(f"{weight:.3g}" for weight in np.unique(weights.cumsum()).tolist())


_PACE = _Pace()


def timing() -> Timing:
    """The circumstances of a time that has just been taken."""
    return Timing(_machine(), _PACE.latest())


@cache
def _machine() -> str:
    """Hosted runners share names, so the kind of processor counts too."""
    model = None
    with suppress(OSError):
        model = re.search(rb"(?:model name|CPU part).*", Path("/proc/cpuinfo").read_bytes())
    facts = platform.node(), platform.machine(), os.cpu_count(), model and model[0]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:8]
