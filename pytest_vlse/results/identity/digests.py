"""Digests of files and settings, which ignore what cannot alter a result."""

import ast
import hashlib
import sys
import time
import tomllib
import warnings
from contextlib import suppress
from pathlib import Path

from pytest_vlse.core.code_identity import file_digest

IMPORTED, LIBRARY = " (imported)", " (library)"
OPTION, INI_KEY, METHOD, FUNCTION = " (option)", " (ini key)", " (method)", " (function)"
AS_TEXT = " (text)"  # a Python file in a journal of format 2, whose digest includes its comments
COMMIT = "the commit"  # takes the place of digests in old journals that have none
ABSENT = "absent"
OUTPUT = "output"  # The run wrote this file, so it is not compared.

# Digests by each file's path, size and times, so that an unchanged file is read once.
known: dict[str, str] = {}
_SETTLED_SECONDS = 2  # A newer file could change again without its times changing.


def of_value(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def of_file(path: Path) -> str:
    if not path.is_file():
        return ABSENT
    status = path.stat()
    # A future Python may parse the file differently, and must not be given this one's digest.
    key = f"{sys.hexversion} {path} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    digest = known.get(key) or _of_meaning(path) or of_bytes(path)
    if status.st_mtime < time.time() - _SETTLED_SECONDS:
        known[key] = digest
    return digest


def of_bytes(path: Path) -> str:
    """A digest of the file's bytes that ignores its line endings."""
    try:
        return file_digest(path).hex()[:16]
    except OSError:
        return ABSENT


def _of_meaning(path: Path) -> str | None:
    """A digest of the parsed content; None if this kind of file is not parsed, or is invalid."""
    with suppress(OSError, SyntaxError, ValueError, RecursionError):
        if path.suffix == ".py":
            with warnings.catch_warnings(action="ignore"):  # such as of invalid escapes
                return _of_syntax(ast.parse(path.read_bytes()))
        if path.name == "pyproject.toml":  # Adding to vlse_ignore must not count as a change.
            tables = tomllib.loads(path.read_text(encoding="utf-8"))
            tools = {name: t for name, t in tables.pop("tool", {}).items() if name != "pytest"}
            return of_value([tables, tools])
    return None


def _of_syntax(tree: ast.AST) -> str:
    """The syntax tree without docstrings. Unlike `ast.dump`, it is the same in every Python."""
    parts: list[object] = []
    pending: list[object] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.AST):
            parts.append(type(node).__name__)
            if isinstance(node, ast.JoinedStr):  # Python 3.12.1 pads f-strings with empty text.
                node.values = [part for part in node.values if getattr(part, "value", None) != ""]
            for name, value in ast.iter_fields(node):
                # Newer versions add empty fields, and 3.15 marks each import as lazy or not.
                if value is not None and value != [] and (name, value) != ("is_lazy", 0):
                    pending += (value, name)
        elif isinstance(node, list):
            entries = [entry for entry in node if not _is_docstring(entry)]
            parts.append(len(entries))
            pending += entries
        else:
            parts.append(node)
    return of_value(parts)


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
