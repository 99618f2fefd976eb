"""Checking the marker's keywords, which together declare a study."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from pytest_vlse import designs, emulators, functions
from pytest_vlse.errors import InputError, unknown_name
from pytest_vlse.functions import Dataset, Function
from pytest_vlse.results.record import Policy, Settings
from pytest_vlse.results.run import Request
from pytest_vlse.scores import SCORES, TIMINGS
from pytest_vlse.study import generators, models
from pytest_vlse.study.labels import label_of
from pytest_vlse.study.sizes import Size

DEFAULTS: dict[str, Any] = {
    "functions": "quick",
    "sizes": ("5d", "10d"),
    "replicates": 10,
    "compare": "emulators",
    "against": None,
    "design": "lhd",
    "emulator": "gp",
    "test_size": "100d",
    "extrapolate": None,
    "scale": "original",
    "level": 0.9,
    "noise": 0,
    "gate": True,
    "tolerance": None,
}


@dataclass(frozen=True)
class Study:
    functions: list[Function | Dataset]
    sizes: list[Size]
    replicates: int
    against: list[str]
    design: object
    emulator: object
    test_size: Size
    settings: Settings  # its test_size is filled in for each cell
    policy: Policy


def parse_study(keywords: Mapping[str, Any], request: Request) -> Study:
    """Check the keywords of one marker, and apply the command line's overrides."""
    for keyword in keywords:
        _choice(keyword, "keyword", DEFAULTS)
    given = DEFAULTS | dict(keywords)
    settings = _settings(given, keywords.keys())
    declared = (
        parse_functions(given["functions"]),
        parse_sizes(given["sizes"]),
        _replicates(given["replicates"]),
    )
    return Study(
        functions=parse_functions(request.functions) if request.functions else declared[0],
        sizes=parse_sizes(request.sizes) if request.sizes else declared[1],
        replicates=request.replicates or declared[2],
        against=_rivals(given["against"], settings.compare),
        design=given["design"],
        emulator=given["emulator"],
        test_size=Size.parse(given["test_size"], "test_size"),
        settings=settings,
        policy=_policy(given["gate"], given["tolerance"]),
    )


def parse_functions(given: object) -> list[Function | Dataset]:
    found: list[Function | Dataset] = []
    for entry in _listed(given, "functions"):
        if isinstance(entry, str):
            found += functions.lookup(entry)
        elif isinstance(entry, Function | Dataset):
            found.append(entry)
        else:
            raise InputError(
                "functions takes suite names, function names, vlse.Function and vlse.Dataset "
                f"objects; got {entry!r}. Wrap a formula as vlse.Function(name, formula, lower, "
                "upper)."
            )
    unique: dict[tuple[str, int], Function | Dataset] = {}
    for function in found:
        if unique.setdefault((function.label, function.d), function) != function:
            raise InputError(f"Two different functions are named {function.label!r}. Rename one.")
    return list(unique.values())


def parse_sizes(given: object) -> list[Size]:
    return [Size.parse(entry, "sizes") for entry in _listed(given, "sizes")]


def _listed(given: object, keyword: str, *, may_be_empty: bool = False) -> list[Any]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [given]
    if not isinstance(given, Collection):
        raise InputError(f"{keyword} takes a list; got {given!r}. Wrap it in list().")
    if len(given) > 100_000 or not (len(given) or may_be_empty):
        raise InputError(f"{keyword} takes from 1 to 100,000 entries; got {len(given):,}.")
    # xdist's workers must agree on the order, which a set does not promise.
    return sorted(given, key=repr) if isinstance(given, set | frozenset) else list(given)


def _choice(given: object, kind: str, choices: Collection[str]) -> Any:
    if not isinstance(given, str) or given not in choices:
        raise unknown_name(kind, given, choices)
    return given


def _number(given: object, keyword: str, below: float, allowed: str) -> float:
    if isinstance(given, bool) or not isinstance(given, Real) or not 0 <= float(given) < below:
        raise InputError(f"{keyword} must be {allowed}; got {given!r}.")
    return abs(float(given))


def _replicates(given: object) -> int:
    if isinstance(given, bool) or not isinstance(given, Integral) or int(given) < 1:
        raise InputError(f"replicates must be a whole number, 1 or more; got {given!r}.")
    return int(given)


def _rivals(given: object, compare: str) -> list[str]:
    kind, known = (
        ("design", designs.BY_NAME) if compare == "designs" else ("emulator", emulators.BY_NAME)
    )
    names = [] if given is None else _listed(given, "against", may_be_empty=True)
    if objects := [name for name in names if not isinstance(name, str)]:
        raise InputError(
            f"against takes names of built-in {kind}s ({', '.join(known)}); got {objects[0]!r}. "
            "To rank against a method of your own, give it a benchmark with gate=False."
        )
    return list(dict.fromkeys(_choice(name, f"{kind} in against", known) for name in names))


def _settings(given: dict[str, Any], explicit: Collection[str]) -> Settings:
    compare = _choice(given["compare"], "value of compare", ("emulators", "designs"))
    of_designs = compare == "designs"
    if (unused := "design" if of_designs else "emulator") in explicit:
        raise InputError(
            f"{unused}= has no effect with compare={compare!r}, where the test itself supplies "
            f"the {unused}. Remove it, or change compare."
        )
    extrapolate = of_designs if given["extrapolate"] is None else given["extrapolate"]
    if not isinstance(extrapolate, bool):
        raise InputError(f"extrapolate must be True or False; got {extrapolate!r}.")
    if of_designs and not extrapolate:
        raise InputError(
            "A design study cannot have extrapolate=False: all designs of a case share one test "
            "set, which cannot lie inside the range of each. Remove the keyword."
        )
    between = "a number between 0 and 1, such as 0.9"
    if (level := _number(given["level"], "level", 1, between)) == 0:
        raise InputError(f"level must be {between}; got 0.")
    models.check(given["emulator"])
    generators.check(given["design"])
    return Settings(
        test_size=0,
        compare=compare,
        design="" if of_designs else label_of(given["design"]),
        emulator=label_of(given["emulator"]) if of_designs else "",
        extrapolate=extrapolate,
        scale=_choice(given["scale"], "scale", ("original", "standardized")),
        level=level,
        noise=_number(given["noise"], "noise", math.inf, "0 or more, a share of the sd"),
    )


def _policy(gate: object, tolerance: object) -> Policy:
    allowed = "a share from 0 to below 1, such as 0.02 for 2%"
    checked = None if tolerance is None else _number(tolerance, "tolerance", 1, allowed)
    if isinstance(gate, bool):
        return Policy(gated=gate, tolerance=checked)
    wanted: dict[Any, Any] = {}
    for entry in [gate] if isinstance(gate, Mapping) and gate else _listed(gate, "gate"):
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
        _choice(direction, f"direction of {name}", ("lower", "higher"))
    elif direction not in (None, SCORES[name].better):
        raise InputError(f"{name} has a fixed direction; got {direction!r}. Give just its name.")
