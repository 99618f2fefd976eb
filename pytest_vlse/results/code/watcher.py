"""Seeing which modules, scripts and data files a process really uses."""

import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from pytest_vlse.results.code import names
from pytest_vlse.results.code.libraries import Libraries

_WRITING = os.O_WRONLY | os.O_RDWR
_EVENTS = frozenset(
    ("open", "os.rename", "os.remove", "subprocess.Popen", "os.system", "ctypes.dlopen")
)
_NOT_DATA = ("__pycache__", ".egg-info", ".dist-info", ".pyc", ".nbi", ".nbc")
_watching: list["CodeWatcher"] = []


class CodeWatcher:
    """While open, notes the code that this process uses. Call `news` after each case.

    That is every imported module, and every file of the project that Python reads, loads or
    names in a command. Open it before the methods are imported, where that can be done.
    """

    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        self._libraries = Libraries()
        self._started = self._last_look = time.time()
        self._used: dict[str, float] = {}  # paths, and when each was first used since the last look
        self._written: set[str] = set()
        self._modules: set[str] = set()
        self._module_count = 0
        self._sources: set[str] = set()  # the files of those modules
        self._homes: dict[Path, str] = {}  # packages outside the root
        self._states: dict[str, tuple[int, int] | None] = {}  # of the files already digested
        self._expected: dict[str, str] = {}
        self._told: dict[str, str] = {}

    def __enter__(self) -> Self:
        _listen()
        _watching.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        _watching.remove(self)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Overlook the files that the caller opens for itself, such as a baseline."""
        _watching.remove(self)
        try:
            yield
        finally:
            _watching.append(self)

    def expect(self, path: Path) -> None:
        """Count a file that would be loaded if it existed, so that its arrival is a change."""
        if not path.exists() and (name := self._name(path.resolve())):
            self._expected[name] = names.ABSENT

    def news(self) -> dict[str, str]:
        """The digests of the code that was first used, or used changed, since the last call."""
        used, written, self._used, self._written = self._used, self._written, {}, set()
        found, self._expected = self._expected, {}
        since, self._last_look = self._last_look, time.time()
        for path in written - self._sources:  # To rewrite a module in use is to edit it.
            if name := self._data_name(Path(path)):
                found[name] = names.OUTPUT
        used = {_source_of(path): when for path, when in used.items()}
        if len(sys.modules) != self._module_count:
            found = self._new_modules(used, since) | found
        for path in used.keys() - written:
            for name, digest in self._read_file(path).items():
                found.setdefault(name, digest)
        self._used = {}  # what digesting has just opened
        news = {
            name: digest
            for name, digest in found.items()
            if self._told.get(name) not in (digest, names.OUTPUT)
        }
        self._told |= news
        return news

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Note the files of an audit event. This runs inside the user's calls, so does little."""
        if event == "open":
            paths, writes = arguments[:1], arguments[2] & _WRITING
        elif event in ("os.rename", "os.remove"):
            paths, writes = arguments[:2], True
        elif event == "subprocess.Popen":
            paths, writes = _words(arguments[1], arguments[2]), False
        else:
            paths, writes = _words(arguments[0] or "", None), False
        for path in paths:
            if not isinstance(path, int):
                absolute = os.path.abspath(os.fsdecode(path))  # noqa: PTH100 (Path is slower)
                if writes:
                    self._written.add(absolute)
                else:
                    self._used.setdefault(absolute, time.time())

    def _new_modules(self, used: dict[str, float], since: float) -> dict[str, str]:
        modules = sys.modules.copy()
        self._module_count = len(modules)
        found: dict[str, str] = {}
        for module_name in sorted(modules.keys() - self._modules):
            module, package = modules[module_name], module_name.partition(".")[0]
            if not isinstance(module, ModuleType) or package + names.LIBRARY in self._told:
                continue
            # Asking a lazy module for an attribute would import it.
            file = object.__getattribute__(module, "__dict__").get("__file__")
            if isinstance(file, str) and package + names.LIBRARY not in found:
                found |= self._module(module_name, file, used.get(file, since))
        self._modules |= modules.keys()
        return found

    def _module(self, module_name: str, file: str, loaded: float) -> dict[str, str]:
        path, package = Path(file).resolve(), module_name.partition(".")[0]
        if site := self._libraries.site_of(path):
            package = path.relative_to(site).parts[0].partition(".")[0]
            if not self._libraries.matters(package):
                return {}
            if version := self._libraries.version(package):
                return {package + names.LIBRARY: version}
        elif self._libraries.is_standard(path):
            return {}
        if not (state := _state(file)):
            return {}
        if site or not path.is_relative_to(self._root):
            if package.startswith("__") or not self._libraries.matters(package):
                return {}  # the program that started Python
            folder = next((parent for parent in path.parents if parent.name == package), None)
            lone_name = module_name.replace(".", "-") + path.suffix
            self._homes[folder or path] = package if folder else lone_name
        if not (name := self._name(path)):
            return {}
        self._states[file] = state
        self._sources.add(file)
        # Edited between its import and now: what ran can no longer be read.
        is_lost = loaded < state[0] / 1e9 <= time.time()
        return {names.with_host(name, path): "edited" if is_lost else names.digest(path)}

    def _read_file(self, file: str) -> dict[str, str]:
        if self._libraries.plainly_holds(file) and not self._is_at_home(file):
            return {}  # the quick way for most files
        is_known = file in self._states
        state = _state(file)
        if state is None or (is_known and self._states[file] in (state, None)):
            return {}
        name = self._data_name(Path(file))
        # A file that is younger than the run is some program's output, such as a simulator's.
        if not name or (not is_known and self._started < state[0] / 1e9 < time.time() + 60):
            self._states[file] = None
            return {}
        self._states[file] = state
        return {names.with_host(name, Path(file)): names.digest(Path(file))}

    def _is_at_home(self, file: str) -> bool:
        return file.startswith(tuple(map(str, self._homes)))

    def _data_name(self, path: Path) -> str | None:
        """The name of a file that is no module. Hidden files, caches and metadata have none."""
        name = self._name(path.resolve()) or self._name(path)
        parts = name.split("/") if name else []
        is_idle = any(part.startswith(".") or part.endswith(_NOT_DATA) for part in parts)
        return None if is_idle or self._root == self._root.parent else name

    def _name(self, path: Path) -> str | None:
        for home, top in self._homes.items():
            if path.is_relative_to(home):
                return (top / path.relative_to(home)).as_posix() + names.IMPORTED
        is_installed = self._libraries.site_of(path) or self._libraries.is_standard(path)
        if is_installed or not path.is_relative_to(self._root):
            return None
        return path.relative_to(self._root).as_posix()


@cache
def _listen() -> None:
    """Add the hook once, since Python cannot remove one."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _EVENTS:
            for watcher in _watching:
                # An error here would become that of the user's own call.
                with suppress(OSError, TypeError, ValueError):
                    watcher.hear(event, arguments)

    sys.addaudithook(hook)


def _words(command: Any, folder: Any) -> tuple[str, ...]:
    """Whatever in a command may be a path, also inside a line for the shell."""
    given = [command] if isinstance(command, str | bytes | os.PathLike) else command
    whole = [os.fsdecode(word) for word in given]
    words = {*whole, *(part.strip("'\"<;") for word in whole for part in word.split())}
    return tuple(str(Path(os.fsdecode(folder or ""), word)) for word in words)


def _source_of(file: str) -> str:
    folder, name = os.path.split(file)
    if folder.endswith("__pycache__") and name.endswith(".pyc"):
        return folder.removesuffix("__pycache__") + name.partition(".")[0] + ".py"
    return file


def _state(file: str) -> tuple[int, int] | None:
    """When a regular file was last written, and its size."""
    try:
        status = Path(file).stat()
    except (OSError, ValueError):
        return None
    return (status.st_mtime_ns, status.st_size) if stat.S_ISREG(status.st_mode) else None
