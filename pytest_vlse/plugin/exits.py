"""Keeping a model that ends the whole process, as Fortran's STOP does, from ending it with 0."""

import ctypes
import os
import platform
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

_PATIENCE_SECONDS = 10


@contextmanager
def never_quiet(last_words: Callable[[], None]) -> Iterator[None]:
    """If this process exits within the block, call `last_words` and exit with a failure."""
    process, real_exit = os.getpid(), os._exit

    def fail(status: int = 0) -> None:
        if os.getpid() == process:  # and not a forked child
            try:
                last_words()
            finally:
                real_exit(status or 1)

    def python_exit(status: int) -> NoReturn:
        if os._exit is python_exit:
            fail(status)
        real_exit(status)

    os._exit = python_exit
    try:
        with _at_native_exit(fail):
            yield
    finally:
        os._exit = real_exit


@contextmanager
def _at_native_exit(action: Callable[[], None]) -> Iterator[None]:
    """Call `action` if C's exit() is called within the block. Only glibc can take that back."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    is_armed = True

    @ctypes.CFUNCTYPE(None, ctypes.c_void_p)  # type: ignore[untyped-decorator]
    def handler(_: object) -> None:
        if is_armed:
            action()
        libc.alarm(0)

    libc = ctypes.CDLL(None)
    owner = ctypes.cast(handler, ctypes.c_void_p)
    libc["__cxa_atexit"](handler, None, owner)
    # This runs first. If another thread keeps the handler from the GIL, the alarm ends us.
    libc["__cxa_atexit"](libc.alarm, ctypes.c_void_p(_PATIENCE_SECONDS), owner)
    try:
        yield
    finally:
        is_armed = False
        timer = signal.getitimer(signal.ITIMER_REAL)
        libc["__cxa_finalize"](owner)  # runs both, and forgets them
        signal.setitimer(signal.ITIMER_REAL, *timer)
