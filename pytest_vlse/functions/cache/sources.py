"""Which modules are the user's own, and which values their source writes."""

import ast
import sys
import sysconfig
import warnings
from collections import defaultdict
from contextlib import suppress
from functools import cache, lru_cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pytest_vlse.core.code_identity import is_from_source

_PYTHON = Path(sysconfig.get_path("stdlib")).parent


class Sources:
    """The user's files as they were when first read, since a later edit is not what is running."""

    def __init__(self) -> None:
        self._contents: dict[str, bytes] = {}
        for namespace in _own_namespaces():
            self.read(namespace)

    def read(self, namespace: dict[str, Any]) -> bytes:
        """The source of the module with these variables. It is empty for a notebook's."""
        file = str(namespace.get("__file__"))
        if file.endswith(".py") and file not in self._contents:
            with suppress(OSError):
                self._contents[file] = Path(file).read_bytes()
        return self._contents.get(file, b"")

    def writes(self, value: str) -> bool:
        return any(value in _parsed(source)[1] for source in self._contents.values())

    def behind(self, name: str, value: object, namespace: dict[str, Any]) -> list[str]:
        """The literals from which a module's variable is computed, here or where it came from."""
        homes = [home for home in (namespace, *_own_namespaces()) if home.get(name) is value]
        return sorted({repr(_literals_behind(name, self.read(home))) for home in homes} - {"[]"})


def _literals_behind(name: str, source: bytes) -> list[Any]:
    names, literals = [name], []
    for wanted in names:  # It grows meanwhile.
        for node in _parsed(source)[0].get(wanted, []):
            if isinstance(node, ast.Constant):
                literals.append(node.value)
            elif isinstance(node, ast.Name) and node.id not in names:
                names.append(node.id)
    return literals


@lru_cache(maxsize=1024)
def _parsed(source: bytes) -> tuple[dict[str, list[ast.AST]], set[object]]:
    """The nodes of the statements that define each name of a module, and all its literals."""
    tree = ast.Module([], [])
    with suppress(SyntaxError), warnings.catch_warnings(action="ignore"):  # The import has warned.
        tree = ast.parse(source)
    defined: dict[str, list[ast.AST]] = defaultdict(list)
    for statement in tree.body:
        if isinstance(statement, ast.FunctionDef):
            for step in statement.body[bool(ast.get_docstring(statement)) :]:
                defined[statement.name] += ast.walk(step)
            continue
        for line in ast.walk(statement):
            if isinstance(line, ast.Assign | ast.AnnAssign | ast.AugAssign):
                for node in ast.walk(line):
                    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                        defined[node.id] += ast.walk(line)
    return defined, {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)}


def _own_namespaces() -> list[dict[str, Any]]:
    modules = sys.modules.copy().items()
    return [vars(m) for name, m in modules if type(m) is type(sys) and not library_of(name)]


@cache
def library_of(module: str) -> str | None:
    """The standard or released package that holds a module. None if it is the user's own."""
    package = str(module).partition(".")[0]
    file = getattr(sys.modules.get(module), "__file__", None)
    with suppress(ImportError, ValueError):
        file = file or getattr(find_spec(package), "origin", None)
    if not file or package.startswith("__"):
        return None
    sites = [p for p in Path(file).parents if p.name in ("site-packages", "dist-packages")]
    is_released = sites and package not in _installed_from_source(sites[0])
    is_standard = file in ("built-in", "frozen") or Path(file).is_relative_to(_PYTHON)
    is_library = is_released or (is_standard and package in sys.stdlib_module_names)
    return package.lstrip("_") if is_library or package == "pytest_vlse" else None


@cache
def _installed_from_source(site: Path) -> set[str]:
    """The packages that came from a folder or a repository."""
    notes = site.glob("*.dist-info/direct_url.json")
    return {
        file.parts[0].partition(".")[0]
        for project in (metadata.Distribution.at(note.parent) for note in notes)
        if is_from_source(project)
        for file in project.files or ()
    }
