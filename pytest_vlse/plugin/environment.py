"""What a collecting process knows of its libraries and of what it was asked to leave out."""

import platform
import sys
from collections.abc import Iterable
from importlib import metadata
from types import ModuleType

import pytest

from pytest_vlse import __version__
from pytest_vlse.results.run import Request

_ALWAYS = ("numpy", "scipy", "scikit-learn", "numba")
_COVERED = (*_ALWAYS, "sklearn", "pytest", "_pytest", "pytest_vlse")
_SELECTING = {
    "keyword": "-k",
    "markexpr": "-m",
    "deselect": "--deselect",
    "ignore": "--ignore",
    "ignore_glob": "--ignore-glob",
    "lf": "--lf",
    "stepwise": "--stepwise",
}


def versions(test_modules: Iterable[ModuleType]) -> dict[str, str]:
    """The numerical stack, and the packages that the benchmarks' own files import."""
    found = {"python": platform.python_version(), "pytest-vlse": __version__}
    found |= {name: metadata.version(name) for name in _ALWAYS}
    for value in (value for module in test_modules for value in list(vars(module).values())):
        home = value.__name__ if isinstance(value, ModuleType) else type(value).__module__
        if isinstance(value, type) or home == "builtins":
            home = str(getattr(value, "__module__", ""))
        package = home.partition(".")[0]
        if package in sys.modules and package not in (*_COVERED, *sys.stdlib_module_names):
            version = vars(sys.modules[package]).get("__version__")
            if isinstance(version, str):
                found[package] = str(version)
    return found


def selection(config: pytest.Config, request: Request) -> list[str]:
    """The options and arguments by which this run is less than what its files declare."""
    chosen = [
        flag if value is True else f"{flag} {value}"
        for name, flag in _SELECTING.items()
        if (value := config.getoption(name, None))
    ]
    chosen += (argument for argument in config.args if "::" in argument)
    return chosen + Request(0, request.functions, request.sizes, request.replicates).flags()
