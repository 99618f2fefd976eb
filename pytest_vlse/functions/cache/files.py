"""The scripts, programs and data files that a simulator rests on."""

import os
import shutil
import sys
import time
from contextlib import suppress
from functools import cache, lru_cache
from modulefinder import ModuleFinder
from pathlib import Path
from typing import Any

from pytest_vlse.results.code import names
from pytest_vlse.results.code.libraries import Libraries
from pytest_vlse.results.code.listener import FileListener, source_of, words_of

_ON_PATH = " (program)"
_SCRIPTS = (".py", ".sh", ".r", ".jl", ".m")
_SYSTEM = ("/proc/", "/sys/", "/dev/")
_LARGE = 2**20
_SETTLED_SECONDS = (
    3  # Within a tick of the file system's clock, an edit leaves a file's time as is.
)

libraries = cache(Libraries)


def portable(text: str) -> str:
    """A path inside the working folder as a relative one, so that a project can be moved."""
    here = str(Path.cwd())
    return "." if text == here else text.removeprefix(here + os.sep)


def content(name: str) -> str:
    """A digest of what a file, or a program on PATH, holds now."""
    if name.endswith(_ON_PATH):
        return content(shutil.which(name.removesuffix(_ON_PATH)) or os.devnull)
    path = Path(name)
    if not path.is_file():
        return names.ABSENT
    status = path.stat()
    if status.st_size < _LARGE or time.time() - status.st_ctime < _SETTLED_SECONDS:
        return names.digest(path)
    return _remembered(path.absolute(), status.st_mtime_ns, status.st_ctime_ns, status.st_size)


@lru_cache(maxsize=1024)
def _remembered(path: Path, *state: int) -> str:
    return names.digest(path)


def contents(path: Path) -> dict[str, str]:
    """The digests of a file, or of all the files in a folder that are not hidden or compiled."""
    if not path.is_dir():
        return {"its content": content(str(path))}
    inside = (file.relative_to(path) for file in path.rglob("*") if file.is_file())
    shown = [p for p in inside if not any(part.startswith((".", "__pyc")) for part in p.parts)]
    return {file.as_posix(): content(str(path / file)) for file in shown}


class Inputs(FileListener):
    """While open, notes the files that a formula reads or names in a command."""

    def __init__(self) -> None:
        super().__init__()
        self._words: set[str] = set()
        self._scripts: set[str] = set()  # the Python files that those words may stand for

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        super().hear(event, arguments)
        if event in ("subprocess.Popen", "os.system"):
            command, folder = arguments[1:3] if len(arguments) > 1 else (arguments[0], None)
            self._words.update(words_of(command, None))
            named = words_of(command, folder)  # `python -m solver` leaves out the suffix.
            self._scripts.update(f"{word.removesuffix('.py')}.py" for word in named)

    def after_call(self, before: dict[str, str], start: int, end: int) -> dict[str, str]:
        """The digests of the inputs, which are those known `before` the call and those heard.

        A file that changed between the file system's times `start` and `end` is an output,
        unless it is a script: someone edited that, and what ran can no longer be read.
        """
        scripts = {path for path in self._scripts if _matters(path)}
        paths = {*map(source_of, self.used), *scripts}.union(*map(_imported_by, scripts))
        heard = {portable(str(Path(path).absolute())) for path in paths if _matters(path)}
        programs = (word for word in self._words if os.sep not in word)
        heard |= {word + _ON_PATH for word in programs if _matters(shutil.which(word), True)}
        found = {}
        for name in sorted((heard | before.keys()) - set(map(portable, self.written))):
            path = Path(name)
            if not (path.is_file() and start <= path.stat().st_mtime_ns <= end):
                found[name] = before.get(name) or content(name)
            elif path.suffix.lower() in _SCRIPTS:
                found[name] = before.get(name, "edited")
        return found


def _imported_by(script: str) -> set[str]:
    """The modules beside a Python script that it imports, directly or not."""
    finder = ModuleFinder([str(Path(script).absolute().parent)])
    with suppress(SyntaxError, ImportError, AttributeError):  # the last, at a namespace package
        finder.run_script(script)
    return {vars(module)["__file__"] for module in finder.modules.values()} - {None}


def _matters(file: str | None, is_program: bool = False) -> bool:
    """Python itself and its libraries do not, as they differ harmlessly between machines."""
    if not file or not os.path.isfile(file) or file.startswith(_SYSTEM):  # noqa: PTH113 (any text)
        return False
    is_python = Path(file).samefile(sys.executable)
    return not is_python and (is_program or not libraries().plainly_holds(file))
