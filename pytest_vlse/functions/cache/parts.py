"""Taking a function, class, module or object apart into the things that its behaviour rests on.

The user's own code is opened. An installed library is known by its name and release.
"""

import ctypes
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from pytest_vlse.functions.cache import bytecode, files
from pytest_vlse.functions.cache.mentions import Mentions

Parts = dict[str, Any]  # The keys that are not the user's own names have a space in them.

# A release of these changes an output by rounding at most, which is no reason to simulate again.
_NEUTRAL = ("numpy", "scipy", "pandas", "numba", "joblib", "pytest_vlse", "pytest", "_pytest")


class Used(NamedTuple):
    """A module of which only some attributes matter."""

    module: ModuleType
    names: set[str]


def release_of(module: object) -> str | None:
    """What stands for an installed module's code. None if the module is the user's own."""
    name = str(module)
    package = name.partition(".")[0]
    if package in _NEUTRAL or name in sys.builtin_module_names:
        return package
    file = getattr(sys.modules.get(name), "__file__", None)
    if name not in sys.modules:
        with suppress(ImportError, ValueError):
            file = getattr(find_spec(package), "origin", None)
    if file == "frozen":
        return package
    return _release_at(file, package) if file and not package.startswith("__") else None


@cache
def _release_at(file: str, package: str) -> str | None:
    path, libraries = Path(file).resolve(), files.libraries()
    if libraries.site_of(path):
        version = libraries.version(package)
        return version and f"{package} {version}"
    return package if libraries.is_standard(path) else None


def home_of(definition: FunctionType | type) -> object:
    """The name of the module that has its code. A decorator's wrapper claims another."""
    if isinstance(definition, type):
        return definition.__module__
    return definition.__globals__.get("__name__")


def of_function(function: FunctionType, mentioned: Mentions) -> Parts:
    """Its texts and names are added to `mentioned`."""
    captured = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # a variable that is assigned later
            captured[name] = cell.cell_contents
    if release := release_of(home_of(function)):
        return captured | {"its library": f"{release} {function.__code__.co_qualname}"}
    code, known = bytecode.read(function.__code__), function.__globals__
    captured |= {name: known[name] for name in code.globals if name in known}
    mentioned.texts |= code.texts
    mentioned.names |= code.attributes
    if code.globals & {"eval", "exec", "globals"}:
        texts = code.texts | {value for value in captured.values() if isinstance(value, str)}
        words = set(re.findall(r"\w+", " ".join(texts)))
        captured |= {name: known[name] for name in words & known.keys()}
    parts = {
        name: value if name in code.passed_on else _narrowed(value, code.attributes)
        for name, value in captured.items()
    }
    for module, names, level in code.imports:
        imported = _imported(module, names, level, known)
        parts[f"import {module} {names}"] = _narrowed(imported, code.attributes)
    return parts | {
        "its code": code.digest,
        "its defaults": (function.__defaults__, function.__kwdefaults__),
        "its attributes": vars(function),
    }


def of_class(kind: type) -> Parts:
    if release := release_of(home_of(kind)):
        return {"its library": f"{release} {kind.__qualname__}"}
    return _own_attributes(kind) | {"its bases": kind.__bases__}


def of_module(module: ModuleType, names: set[str] | None = None) -> Parts:
    if release := release_of(module.__name__):
        return {"its library": f"{release} {module.__name__}"}
    if not (file := vars(module).get("__file__") or ".py").endswith(".py"):
        return {"its file": files.content(file)}
    attributes = _own_attributes(module)
    if names and (used := names & attributes.keys()):
        return {name: _narrowed(attributes[name], names) for name in used}
    return attributes


def of_object(value: Any) -> Parts:
    """What pickle would keep of it or, failing that, its attributes."""
    if value is os.environ:
        return {}  # Only the variables that the code names count.
    if isinstance(value, property):
        return {"its getter": value.fget}
    if isinstance(value, ctypes.CDLL):
        return {"its file": files.content(value._name)}
    if isinstance(value, ctypes._CFuncPtr):  # type: ignore[attr-defined]
        return {"its name": getattr(value, "__name__", ""), "its owners": value._objects}
    if release_of(type(value).__module__) and hasattr(value, "__wrapped__"):
        return {"its function": value.__wrapped__}  # of Numba, lru_cache, staticmethod and so on
    try:
        recipe = value.__reduce_ex__(4)
    except Exception:  # Each class refuses in its own way.
        recipe = None
    if isinstance(recipe, tuple):
        maker, arguments, state, items, pairs = (*recipe, None, None, None)[:5]
        is_plain = isinstance(state, dict) and all(isinstance(key, str) for key in state)
        parts = dict(state or {}) if is_plain or state is None else {"its state": state}
        contents = list(items or ()), dict(pairs or ())
        return parts | {"its maker": maker, "its arguments": arguments, "its items": contents}
    return dict(_unpicklable(value))


def _unpicklable(value: Any) -> Iterator[tuple[str, Any]]:
    yield from getattr(value, "__dict__", {}).items()
    yield "its type", type(value)
    yield "its name", getattr(value, "__name__", None)
    if callable(value):  # compiled, perhaps from the user's own C
        yield "its module", sys.modules.get(getattr(value, "__module__", None) or "")
    if getattr(value, "mode", None) in ("r", "rb"):  # a file that is open for reading
        yield "its file", files.content(str(getattr(value, "filename", getattr(value, "name", ""))))


def _own_attributes(owner: object) -> Parts:
    return {
        name: value
        for name, value in vars(owner).items()
        if not name.startswith("__") or isinstance(value, FunctionType)
    }


def _narrowed(value: object, names: set[str]) -> object:
    return Used(value, names) if isinstance(value, ModuleType) else value


def _imported(module: str, names: tuple[str, ...], level: int, known: Parts) -> object:
    """The module of an import statement inside a function, which may not have run yet."""
    if not level and (release := release_of(module.partition(".")[0])):
        return release
    try:
        return __import__(module, known, None, names, level)
    except ImportError:  # The function may allow for that.
        return None
