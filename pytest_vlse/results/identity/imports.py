"""The modules that a process has imported: libraries by version, and the user's own by digest."""

import site
import sys
import sysconfig
import time
from functools import cached_property
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from pytest_vlse import __version__
from pytest_vlse.core.code_identity import is_from_source
from pytest_vlse.results.identity import digests
from pytest_vlse.results.identity.digests import IMPORTED, LIBRARY

# The test runner and its like cannot alter a record, so upgrading them is no change.
_TOOLS = frozenset(
    """pytest _pytest pluggy xdist execnet iniconfig packaging pygments py coverage hypothesis
    _hypothesis_globals _hypothesis_pytestplugin pip _distutils_hack _virtualenv filelock msgspec
    tqdm jinja2 markupsafe colorama platformdirs psutil typing_extensions certifi
    charset_normalizer sitecustomize""".split()  # noqa: SIM905
)
_CLOCK_SKEW_SECONDS = 60  # of a file server


class Libraries:
    def version(self, package: str) -> str | None:
        """The released version of an importable package, without a suffix such as +cpu.

        None if it was installed from a folder or a repository, where its code can change under
        one version.
        """
        if package == "pytest_vlse":
            return __version__
        owners = self._owners.get(package, [])
        if not owners or any(map(is_from_source, owners)):
            return None
        return ", ".join(sorted({owner.version.partition("+")[0] for owner in owners}))

    @cached_property
    def _owners(self) -> dict[str, list[metadata.Distribution]]:
        """A quick `metadata.packages_distributions`, which takes seconds in a large environment."""
        owners: dict[str, list[metadata.Distribution]] = {}
        for owner in metadata.distributions():
            listed = owner.read_text("top_level.txt") or owner.read_text("RECORD") or ""
            for top in {line.partition("/")[0].partition(".")[0] for line in listed.splitlines()}:
                owners.setdefault(top, []).append(owner)
        return owners


class Imports:
    """Make one when the run starts, and call `new_digests` after each case."""

    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        self._started = time.time()
        self._libraries = Libraries()
        self._sites = {Path(path).resolve() for path in site.getsitepackages()}
        self._standard = Path(sysconfig.get_path("stdlib")).resolve()
        self._modules = {"__main__", "__mp_main__"}  # those seen, and the script that is running
        self._module_count = 0
        self._released: set[str] = set()  # packages already identified by their version

    def new_digests(self) -> dict[str, str]:
        """The digests of the modules that were imported since the last call."""
        if len(sys.modules) == self._module_count:
            return {}
        modules = sys.modules.copy()
        self._module_count = len(modules)
        found: dict[str, str] = {}
        for name in sorted(modules.keys() - self._modules):
            module = modules[name]
            if isinstance(module, ModuleType) and name.partition(".")[0] not in self._released:
                # Asking a lazy module for an attribute would import it.
                file = object.__getattribute__(module, "__dict__").get("__file__")
                found |= self._of_module(name, Path(file).resolve()) if type(file) is str else {}
        self._modules |= modules.keys()
        return found

    def _of_module(self, module: str, path: Path) -> dict[str, str]:
        package = module.partition(".")[0]
        installed = next(filter(self._is_site, path.parents), None)
        if installed:
            package = path.relative_to(installed).parts[0].partition(".")[0]
        elif path.is_relative_to(self._standard):
            return {}
        if installed or package == "pytest_vlse":
            if package in _TOOLS or (package.startswith("pytest_") and package != "pytest_vlse"):
                self._released.add(package)
                return {}
            if version := self._libraries.version(package):
                self._released.add(package)
                return {package + LIBRARY: version}
        if not self._is_source(path):
            return {}
        if not installed and path.is_relative_to(self._root):
            return {path.relative_to(self._root).as_posix(): digests.of_file(path)}
        home = next((folder for folder in path.parents if folder.name == package), path)
        return {path.relative_to(home.parent).as_posix() + IMPORTED: digests.of_file(path)}

    def _is_site(self, folder: Path) -> bool:
        return folder.name in ("site-packages", "dist-packages") or folder in self._sites

    def _is_source(self, path: Path) -> bool:
        """False for what a build writes, and for what was written during this run."""
        if path.suffix != ".py" or path.name == "_version.py" or not path.is_file():
            return False
        return not self._started < path.stat().st_mtime < time.time() + _CLOCK_SKEW_SECONDS


def locate(name: str) -> Path | None:
    """The file that this process would import for a name such as mine/gp.py, without importing."""
    top, _, rest = name.partition("/")
    package = top.partition(".")[0]
    module = sys.modules.get(package)
    spec = vars(module).get("__spec__") if module else package and find_spec(package)
    if not spec:
        return None
    if rest:
        paths = [Path(folder, rest) for folder in spec.submodule_search_locations or ()]
    else:
        paths = [Path(spec.origin)] if spec.origin else []
    return next(filter(Path.is_file, paths), None)
