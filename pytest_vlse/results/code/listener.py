"""Hearing which files Python reads, writes or names in a command, through its audit events."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, Self

_WRITING = os.O_WRONLY | os.O_RDWR
LISTINGS = ("os.listdir", "os.scandir")
_EVENTS = frozenset(
    ("open", "os.rename", "os.remove", "subprocess.Popen", "os.system", "ctypes.dlopen", *LISTINGS)
)
_listening: list["FileListener"] = []


class FileListener:
    """While open, gathers absolute paths."""

    def __init__(self) -> None:
        self.used: dict[str, float] = {}  # and when each was first used
        self.written: set[str] = set()

    def __enter__(self) -> Self:
        _listen()
        _listening.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        _listening.remove(self)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Overlook the files that the caller opens for itself, such as a baseline."""
        _listening.remove(self)
        try:
            yield
        finally:
            _listening.append(self)

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Note the files of an audit event. This runs inside the user's calls, so does little."""
        if event in LISTINGS:
            return
        if event == "open":
            paths, writes = arguments[:1], arguments[2] & _WRITING
        elif event in ("os.rename", "os.remove"):
            paths, writes = arguments[:2], True
        elif event == "subprocess.Popen":
            paths, writes = words_of(arguments[1], arguments[2]), False
        else:
            paths, writes = words_of(arguments[0] or "", None), False
        for path in paths:
            if not isinstance(path, int):
                absolute = os.path.abspath(os.fsdecode(path))  # noqa: PTH100 (Path is slower)
                if writes:
                    self.written.add(absolute)
                else:
                    self.used.setdefault(absolute, time.time())


@cache
def _listen() -> None:
    """Add the hook once, since Python cannot remove one."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _EVENTS:
            for listener in _listening:
                # An error here would become that of the user's own call.
                with suppress(OSError, TypeError, ValueError):
                    listener.hear(event, arguments)

    sys.addaudithook(hook)


def words_of(command: Any, folder: Any) -> tuple[str, ...]:
    """Whatever in a command may be a path, also inside a line for the shell."""
    given = [command] if isinstance(command, str | bytes | os.PathLike) else command
    whole = [os.fsdecode(word) for word in given]
    words = {*whole, *(part.strip("'\"<;") for word in whole for part in word.split())}
    words |= {word.partition("=")[2].strip("'\"") for word in words if "=" in word}
    return tuple(str(Path(os.fsdecode(folder or ""), word)) for word in words)


def source_of(file: str) -> str:
    folder, name = os.path.split(file)
    if folder.endswith("__pycache__") and name.endswith(".pyc"):
        return folder.removesuffix("__pycache__") + name.partition(".")[0] + ".py"
    return file
