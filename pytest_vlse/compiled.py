"""Numba compilation with a cache that can never stop a run, nor outlive the code it came from."""

import ast
import contextlib
import functools
import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, overload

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


class _Compiler:
    """A decorator like `numba.njit(cache=True)`. Called with options, it makes one with those."""

    def __init__(self, **options: Any) -> None:
        self._options = options

    @overload
    def __call__(self, function: Kernel, /) -> Kernel: ...
    @overload
    def __call__(self, **options: Any) -> "_Compiler": ...
    def __call__(self, function: Any = None, /, **options: Any) -> Any:
        if function is None:
            return _Compiler(**(self._options | options))
        dispatcher: Any = numba.njit(**self._options)(function)
        # Numba raises this where neither the package nor the home folder is writable.
        with contextlib.suppress(RuntimeError):
            dispatcher._cache = _ForgivingCache(function)
        return dispatcher


compiled = _Compiler(error_model="numpy", no_cfunc_wrapper=True)
# For code that allocates nothing. Without Numba's runtime, which counts references to every array
# in every tuple that is passed on, it takes half the time to compile and a small fit half as long.
kernel = compiled(_nrt=False)
# The same, but only for other kernels to call: unpacking Python's arguments is slow to compile.
inner = kernel(no_cpython_wrapper=True)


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
