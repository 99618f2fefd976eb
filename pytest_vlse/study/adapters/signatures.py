"""Telling a callable of the wrong form from one that raises a TypeError of its own."""

import inspect
from collections.abc import Callable


def accepts(function: Callable[..., object], count: int) -> bool:
    """Whether it can be called with this many positional arguments."""
    try:
        inspect.signature(function, follow_wrapped=False).bind(*[None] * count)
    except TypeError:
        return False
    except ValueError:  # Some compiled callables have no signature to read.
        pass
    return True
