"""Seeing which modules, scripts and data files a process really uses."""

import stat
import sys
import time
from pathlib import Path
from types import ModuleType

from pytest_vlse.results.code import names, variables
from pytest_vlse.results.code.libraries import Libraries
from pytest_vlse.results.code.listener import FileListener, source_of

_NOT_DATA = ("__pycache__", ".egg-info", ".dist-info", ".pyc", ".nbi", ".nbc")


class CodeWatcher(FileListener):
    """While open, notes the code that this process uses. Call `news` after each case.

    That is every imported module, and every file of the project that Python reads, loads or
    names in a command. Open it before the methods are imported, where that can be done.
    """

    def __init__(self, root: Path) -> None:
        super().__init__()
        self._root = root.resolve()
        self._libraries = Libraries()
        self._started = self._last_look = time.time()
        self._modules: set[str] = set()
        self._module_count = 0
        self._sources: set[str] = set()  # the files of those modules
        self._homes: dict[Path, str] = {}  # packages outside the root
        self._states: dict[str, tuple[int, int] | None] = {}  # of the files already digested
        self._expected: dict[str, str] = {}
        self._told: dict[str, str] = {}

    def expect(self, path: Path) -> None:
        """Count a file that would be loaded if it existed, so that its arrival is a change."""
        if not path.exists() and (name := self._name(path.resolve())):
            self._expected[name] = names.ABSENT

    def news(self) -> dict[str, str]:
        """The digests of the code that was first used, or used changed, since the last call."""
        used, written, self.used, self.written = self.used, self.written, {}, set()
        found, self._expected = self._expected, {}
        since, self._last_look = self._last_look, time.time()
        for path in written - self._sources:  # To rewrite a module in use is to edit it.
            if name := self._data_name(Path(path)):
                found[name] = names.OUTPUT
        used = {source_of(path): when for path, when in used.items()}
        if len(sys.modules) != self._module_count:
            found = self._new_modules(used, since) | found
        for path in used.keys() - written:
            for name, digest in self._read_file(path).items():
                found.setdefault(name, digest)
        self.used = {}  # what digesting has just opened
        news = {
            name: digest
            for name, digest in found.items()
            if self._told.get(name) not in (digest, names.OUTPUT)
        }
        self._told |= news
        return news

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
        found = {names.with_host(name, path): "edited" if is_lost else names.digest(path)}
        if path.suffix == ".py" and package != "pytest_vlse":
            found |= {word + variables.SUFFIX: "" for word in variables.named_in(path)}
        return found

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


def _state(file: str) -> tuple[int, int] | None:
    """When a regular file was last written, and its size."""
    try:
        status = Path(file).stat()
    except (OSError, ValueError):
        return None
    return (status.st_mtime_ns, status.st_size) if stat.S_ISREG(status.st_mode) else None
