"""The versions of the libraries behind a run."""

import platform
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata
from types import ModuleType

from pytest_vlse import __version__

_ALWAYS = ("numpy", "scipy", "scikit-learn", "numba")
_COVERED = (*_ALWAYS, "sklearn", "pytest", "_pytest", "pytest_vlse")


def versions_of(values: Iterable[object]) -> dict[str, str]:
    """The numerical stack, and the packages that these modules, classes or objects come from."""
    found = {"python": platform.python_version(), "pytest-vlse": __version__}
    for name in _ALWAYS:
        with suppress(metadata.PackageNotFoundError):  # A user's own model needs no Numba.
            found[name] = metadata.version(name)
    for value in values:
        home = value.__name__ if isinstance(value, ModuleType) else type(value).__module__
        if isinstance(value, type) or home == "builtins":
            home = str(getattr(value, "__module__", ""))
        package = home.partition(".")[0]
        if sys.modules.get(package) and package not in (*_COVERED, *sys.stdlib_module_names):
            version = vars(sys.modules[package]).get("__version__")
            if isinstance(version, str):
                found[package] = str(version)
    return found
