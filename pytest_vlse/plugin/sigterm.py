"""Ending tidily at SIGTERM, with which schedulers and CI stop a job."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import pytest

from pytest_vlse.plugin.items import JOB

GRACE_SECONDS = 3
_HANDLED = b"\0"
# Python runs no handler, and perhaps no thread, while native code runs. It does write the
# signal's number to a pipe, so another process can see that the handler is overdue.
_WATCHDOG = f"""
import os, select, signal, sys
signal.signal(signal.SIGTERM, signal.SIG_IGN)
parent, heard = int(sys.argv[1]), b""
while {_HANDLED!r} not in heard:
    patience = {GRACE_SECONDS} if signal.SIGTERM in heard else None
    if not select.select([0], [], [], patience)[0]:
        if os.getppid() == parent:
            os.kill(parent, signal.SIGKILL)
        break
    if not (more := os.read(0, 64)):
        break
    heard = bytes({{*heard, *more}})
"""
_undo_in_child: list[Callable[[], object]] = []


class Sigterm:
    """A plugin by which SIGTERM acts as Ctrl-C, or kills us if native code will not let it."""

    def __init__(self) -> None:
        self.has_come = False
        self._pipe: int | None = None
        self._undo = ExitStack()

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session
        if os.name == "posix" and threading.current_thread() is threading.main_thread():
            stack = ExitStack()
            session.config.add_cleanup(stack.close)
            self._pipe = stack.enter_context(_watchdog())
            stack.callback(self._undo.close)
            self._arm()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        """An ordinary test may well be about signals, so it finds them as they were."""
        if JOB in item.stash:
            return (yield)
        self._undo.close()
        try:
            return (yield)
        finally:
            self._arm()

    def _arm(self) -> None:
        if self._pipe is None or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
            return
        earlier = signal.set_wakeup_fd(self._pipe, warn_on_full_buffer=False)
        self._undo.callback(signal.set_wakeup_fd, earlier)
        signal.signal(signal.SIGTERM, self._handle)
        self._undo.callback(signal.signal, signal.SIGTERM, signal.SIG_DFL)
        _undo_in_child.append(self._undo.close)
        self._undo.callback(_undo_in_child.pop)

    def _handle(self, *_: object) -> None:
        assert self._pipe is not None
        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # A second one ends us at once.
        with suppress(OSError):
            os.write(self._pipe, _HANDLED)
        # A model may catch the interrupt and return half a fit, as scikit-learn's MLP does.
        self.has_come = True
        self._session.shouldstop = "stopped by SIGTERM"
        raise KeyboardInterrupt


@contextmanager
def _watchdog() -> Iterator[int]:
    """Start the watchdog, and give the end of its pipe that is written to."""
    command = [sys.executable, "-I", "-S", "-c", _WATCHDOG, str(os.getpid())]
    quiet = subprocess.DEVNULL
    # In a session of its own, Ctrl-C does not reach it.
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ) as watchdog:
        assert watchdog.stdin
        os.set_blocking(watchdog.stdin.fileno(), False)
        try:
            yield watchdog.stdin.fileno()
        finally:
            watchdog.kill()


def _reset_in_child() -> None:
    """A forked child, such as a pool's worker, must die of SIGTERM as it would without us."""
    while _undo_in_child:
        _undo_in_child[-1]()


if os.name == "posix":
    os.register_at_fork(after_in_child=_reset_in_child)
