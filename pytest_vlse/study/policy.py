"""Checking the keywords `gate` and `tolerance`."""

from collections.abc import Mapping
from typing import Any

from pytest_vlse.errors import InputError, unknown_name
from pytest_vlse.results.record import Policy
from pytest_vlse.scores import SCORES, TIMINGS
from pytest_vlse.settings import share
from pytest_vlse.study.lists import listed


def parse_policy(gate: object, tolerance: object) -> Policy:
    allowed = "a share from 0 to below 1, such as 0.02 for 2%"
    checked = None if tolerance is None else share(allowed, tolerance, "tolerance", below=1)
    if isinstance(gate, bool):
        return Policy(gated=gate, tolerance=checked)
    wanted: dict[Any, Any] = {}
    for entry in [gate] if isinstance(gate, Mapping) and gate else listed(gate, "gate"):
        wanted |= entry if isinstance(entry, Mapping) else {str(entry): None}
    for name, direction in wanted.items():
        _check_gated(name, direction)
    own = tuple((name, direction) for name, direction in wanted.items() if name not in SCORES)
    return Policy(metrics=tuple(wanted), directions=own, tolerance=checked)


def _check_gated(name: object, direction: object) -> None:
    if name in TIMINGS:
        raise InputError(f"gate cannot take {name}: a baseline holds no timings. Remove it.")
    if not isinstance(name, str) or (name not in SCORES and direction is None):
        error = unknown_name("score in gate", name, [m for m in SCORES if m not in TIMINGS])
        raise InputError(
            f"{error} For a metric of your own, say which way is better: "
            f'gate=["rmspe", {{{name!r}: "lower"}}].'
        )
    if name not in SCORES:
        if direction not in ("lower", "higher"):
            raise unknown_name(f"direction of {name}", direction, ("lower", "higher"))
    elif direction not in (None, SCORES[name].better):
        raise InputError(f"{name} has a fixed direction; got {direction!r}. Give just its name.")
