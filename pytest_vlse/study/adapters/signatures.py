"""Telling a callable of the wrong form from one that raises a TypeError of its own."""

import inspect
from collections.abc import Callable, Iterable


def accepts(function: Callable[..., object], count: int, keywords: Iterable[str] = ()) -> bool:
    """Whether it can be called with this many positional arguments, and these keywords."""
    try:
        inspect.signature(function, follow_wrapped=False).bind(
            *[None] * count, **dict.fromkeys(keywords)
        )
    except TypeError:
        return False
    except ValueError:  # Some compiled callables have no signature to read.
        pass
    return True
