"""Stable names for the designs and emulators that a marker is given."""

import functools
import re

import numpy as np


def label_of(method: object) -> str:
    """A name that is the same in every process, for the key of a record."""
    if isinstance(method, str):
        return method
    if isinstance(method, functools.partial):
        arguments = [label_of(value) for value in method.args]
        arguments += (f"{key}={label_of(value)}" for key, value in sorted(method.keywords.items()))
        return f"{label_of(method.func)}({', '.join(arguments)})"
    if isinstance(name := getattr(method, "__name__", None), str):
        return name
    if isinstance(method, np.ndarray):
        return f"array{method.shape}"
    if type(method).__repr__ is object.__repr__:
        return type(method).__name__
    return " ".join(re.sub(r" at 0x[0-9a-fA-F]+", "", repr(method)).split())
