"""Running any design, and checking what it gives."""

from typing import Any

import numpy as np

from pytest_vlse import designs
from pytest_vlse.arrays import Array, as_floats
from pytest_vlse.designs.warming import warm_up
from pytest_vlse.errors import InputError, unknown_name


def check(design: object) -> None:
    """Refuse what cannot be a design, without running it."""
    if isinstance(design, str):
        if design not in designs.BY_NAME:
            raise unknown_name("design", design, designs.BY_NAME)
    elif not (callable(design) or hasattr(design, "__len__")):
        raise InputError(
            f"A design is a name, a callable (n, d, rng) or an (n, d) array; got {design!r}."
        )


def prepare(design: Any, replicate: int) -> Any:
    """Resolve a name, pick the replicate's variant, and compile, all before any timing."""
    check(design)
    if isinstance(design, str):
        design = designs.BY_NAME[design]
    if hasattr(design, "for_replicate"):
        design = design.for_replicate(replicate)
    warm_up(design)
    return design


def generate(design: Any, n: int, d: int, rng: np.random.Generator) -> Array:
    """The (n, d) points in the unit cube of a prepared design."""
    x = as_floats(design(n, d, rng) if callable(design) else design, "The design")
    if d == 1 and x.shape == (n,):
        x = x[:, None]
    if x.shape != (n, d):
        raise InputError(f"The design has shape {x.shape}; expected (n, d) = {(n, d)}.")
    if x.min() < -1e-12 or x.max() > 1 + 1e-12:
        raise InputError(
            f"The design has values from {x.min():.6g} to {x.max():.6g}; expected points in the "
            "unit cube [0, 1]. Scale them, and leave the function's own box to the case."
        )
    return np.clip(x, 0, 1)
