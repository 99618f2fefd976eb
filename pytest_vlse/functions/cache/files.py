"""The scripts, programs and data files that a simulator rests on."""

import os
import shutil
import sys
import time
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from pytest_vlse.functions.cache.mentions import (
    SCRIPTS,
    Mentions,
    named_by_command,
    named_by_script,
)
from pytest_vlse.functions.cache.store import is_store
from pytest_vlse.results.code import names, variables
from pytest_vlse.results.code.libraries import Libraries
from pytest_vlse.results.code.listener import LISTINGS, FileListener, source_of, words_of
from pytest_vlse.results.code.variables import named_in

_ON_PATH = " (program)"
_LISTING = " (list of files)"
_EDITED = "edited"  # matches no content
_SYSTEM = ("/proc/", "/sys/", "/dev/")
_LARGE = 2**20
_SETTLED_SECONDS = (
    3  # Within a tick of the file system's clock, an edit leaves a file's time as is.
)

libraries = cache(Libraries)
_last_read: dict[Path, str] = {}  # the digests of what this process's formulas were heard to read
_untouched: set[Path] = set()  # the files that they left alone at their last call


def portable(text: str) -> str:
    """A path inside the working folder as a relative one, so that a project can be moved."""
    here = str(Path.cwd())
    return "." if text == here else text.removeprefix(here + os.sep)


def content(name: str) -> str:
    """A digest of what a file, a program on PATH, a folder or a variable holds now."""
    if name.endswith(variables.SUFFIX):
        return variables.digest(os.environ.get(name.removesuffix(variables.SUFFIX)))
    if name.endswith(_LISTING):
        inside = Path(name.removesuffix(_LISTING)).glob("[!.]*")
        return variables.digest(sorted(path.name for path in inside))
    if name.endswith(_ON_PATH):
        return content(shutil.which(name.removesuffix(_ON_PATH)) or os.devnull)
    path = Path(name)
    if not os.path.isfile(name):  # noqa: PTH113 (any text)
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

    def __init__(self, mentioned: Mentions) -> None:
        super().__init__()
        self._mentioned = mentioned
        self._commands: list[tuple[set[str], str]] = []  # the words of each, and its folder
        self._listed: set[Path] = set()

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        super().hear(event, arguments)
        if event in LISTINGS:
            self._listed.add(Path(os.fsdecode(arguments[0])).absolute())
        elif event in ("subprocess.Popen", "os.system"):
            command, folder = arguments[1:3] if len(arguments) > 1 else (arguments[0], None)
            self._commands.append((set(words_of(command, None)), os.fsdecode(folder or "")))

    def after_call(self, before: dict[str, str], start: int, end: int) -> dict[str, str]:
        """The digests of the inputs, which are those known `before` the call and those heard.

        A file that changed between the file system's times `start` and `end` is an output,
        unless it is a script or the last call left it alone: then someone edited it meanwhile.
        """
        heard, written = self._heard(start), set(map(portable, self.written))
        found = dict.fromkeys(written & before.keys(), names.OUTPUT)
        for name in sorted((heard | self._only_mentioned() | before.keys()) - written):
            path, earlier = Path(name).absolute(), before.get(name)
            if not (os.path.isfile(name) and start <= path.stat().st_mtime_ns <= end):  # noqa: PTH113 (any text)
                found[name] = _as_last_read(path, earlier or content(name), name in heard)
                _untouched.add(path)
                continue
            if earlier in (names.ABSENT, names.OUTPUT) and not _is_script(name):
                found[name] = names.OUTPUT
            elif _is_script(name) or path in _untouched:
                found[name] = earlier or _EDITED
            _untouched.discard(path)
        return found

    def _heard(self, start: int) -> set[str]:
        commanded = self._commanded()
        paths = {*map(source_of, self.used), *commanded, *self._mentioned.modules()}
        heard = {portable(str(Path(path).absolute())) for path in paths if _matters(path)}
        programs = (word for words, _ in self._commands for word in words if os.sep not in word)
        heard |= {word + _ON_PATH for word in programs if _matters(shutil.which(word), True)}
        # The formula may set a variable that it names itself, so the snapshot has those.
        named = (name for path in commanded if _is_script(path) for name in named_in(Path(path)))
        heard |= {name + variables.SUFFIX for name in named if name not in self._mentioned.texts}
        folders = (folder for folder in self._listed if _is_folder_of_inputs(folder, start))
        return heard | {portable(str(folder)) + _LISTING for folder in folders}

    def _commanded(self) -> set[str]:
        """The files that the commands name, and those that their scripts name in turn."""
        folders = {folder for _, folder in self._commands}
        new = {path for command in self._commands for path in named_by_command(*command)}
        found: set[str] = set()
        while new := {os.path.normpath(path) for path in new if _matters(path)} - found:
            found |= new
            new = {p for path in new if _is_script(path) for p in named_by_script(path, folders)}
        return found

    def _only_mentioned(self) -> set[str]:
        """Files that it may have used unheard, or would use if they were there.

        A name that it was heard to use in some other folder, such as a temporary one, is not.
        """
        used = {*self.used, *self.written}
        explained = {Path(path).name for path in used}
        return {
            portable(path)
            for path in self._mentioned.data_files()
            if (path in used or Path(path).name not in explained)
            and (not os.path.lexists(path) or (_matters(path) and not is_store(Path(path))))
        }


def _as_last_read(path: Path, digest: str, is_read_now: bool) -> str:
    """A formula that loads a file once goes on with the old content, if the file is edited."""
    if is_read_now or digest == names.OUTPUT:
        _last_read[path] = digest
    return digest if _last_read.get(path, digest) == digest else _EDITED


def _is_script(path: str) -> bool:
    return Path(path).suffix.lower() in SCRIPTS


def _is_folder_of_inputs(folder: Path, start: int) -> bool:
    """Not one that Python searched for a module, or in which the call made files."""
    searched = {Path(entry).absolute() for entry in ("", *sys.path)}
    if folder in searched or not folder.is_dir() or (folder / "__pycache__").exists():
        return False
    is_foreign = libraries().plainly_holds(f"{folder}{os.sep}") or str(folder).startswith(_SYSTEM)
    return not is_foreign and folder.stat().st_mtime_ns < start


def _matters(file: str | None, is_program: bool = False) -> bool:
    """Python itself and its libraries do not, as they differ harmlessly between machines."""
    if not file or not os.path.isfile(file) or file.startswith(_SYSTEM):  # noqa: PTH113 (any text)
        return False
    is_python = Path(file).samefile(sys.executable)
    return not is_python and (is_program or not libraries().plainly_holds(file))
