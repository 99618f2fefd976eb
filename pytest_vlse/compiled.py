"""Numba compilation with a cache that can never stop a run."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


class _ForgivingCache(FunctionCache):
    """Recompiles when a cache file is damaged, and carries on when one cannot be written."""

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
            dispatcher._cache = _ForgivingCache(function)  # type: ignore[no-untyped-call]
        return cast(Kernel, dispatcher)

    return decorate
