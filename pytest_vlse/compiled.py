"""Numba compilation with a cache that can never stop a run, nor outlive the code it came from."""

import ast
import contextlib
import functools
import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


class _ForgivingCache(FunctionCache):
    """Recompiles when a cache file is damaged or stale, and carries on if none can be written."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        # Numba watches only the kernel's own file, yet compiles in the kernels and constants that
        # it imports: after an upgrade in place it would run their old versions.
        sources = _digest(Path(function.__code__.co_filename).absolute())
        self._cache_file._source_stamp = (self._cache_file._source_stamp, sources)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)  # type: ignore[no-untyped-call]
        except Exception:  # Unpickling a damaged file can raise anything.
            with contextlib.suppress(OSError):
                self.flush()  # type: ignore[no-untyped-call]
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]


def compiled(**options: Any) -> Callable[[Kernel], Kernel]:
    """Like `numba.njit(cache=True, **options)`, with NumPy's rules for division by zero."""

    def decorate(function: Kernel) -> Kernel:
        dispatcher: Any = numba.njit(error_model="numpy", **options)(function)
        # Numba raises this where neither the package nor the home folder is writable.
        with contextlib.suppress(RuntimeError):
            dispatcher._cache = _ForgivingCache(function)
        return cast(Kernel, dispatcher)

    return decorate


@functools.cache
def _digest(source: Path) -> str:
    """A hash of a file and of every file of its package that it imports, directly or not."""
    found, waiting = set(), [source]
    while waiting:
        if (path := waiting.pop()) not in found and path.is_file():
            found.add(path)
            waiting += _imported_files(path)
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(found))).hexdigest()


@functools.cache
def _imported_files(source: Path) -> list[Path]:
    """The files, existing or not, that this one's top-level imports could name in its package."""
    root = next(folder for folder in source.parents if not (folder / "__init__.py").exists())
    return [
        path
        for module in _imported_modules(source, root)
        for path in (module.with_suffix(".py"), module / "__init__.py")
        if path.relative_to(root).parts[0] == source.relative_to(root).parts[0]
    ]


def _imported_modules(source: Path, root: Path) -> Iterator[Path]:
    for node in ast.parse(source.read_bytes()).body:
        if isinstance(node, ast.Import):
            yield from (root.joinpath(*alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = source.parents[node.level - 1] if node.level else root
            module = start.joinpath(*(node.module or "").split("."))
            yield module
            yield from (module / alias.name for alias in node.names)
