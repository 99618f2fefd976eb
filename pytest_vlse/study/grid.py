"""Expanding a study into its cases."""

import re
from collections import Counter
from dataclasses import dataclass

from msgspec import structs

from pytest_vlse.errors import InputError
from pytest_vlse.functions import Dataset, Family, Function
from pytest_vlse.results.record import Cell
from pytest_vlse.streams import digest
from pytest_vlse.study.keywords import Study

MOST_CASES = 1_000_000


@dataclass(frozen=True, slots=True)
class CellSpec:
    study: Study
    function: Function | Dataset
    cell: Cell
    size: str
    id: str
    digest: int


@dataclass(frozen=True, slots=True)
class CaseSpec:
    """All that is needed to make a case's data. It holds no arrays of its own."""

    of: CellSpec
    replicate: int

    @property
    def id(self) -> str:
        return f"{self.of.id}-r{self.replicate}"

    @property
    def function(self) -> Function | Dataset:
        given = self.of.function
        return given.for_replicate(self.replicate) if isinstance(given, Family) else given

    def in_shard(self, index: int, count: int) -> bool:
        # Dealing replicates in turn spreads each cell, and so the cost, evenly.
        return (self.of.digest + self.replicate) % count == index - 1


def check_count(cases: int) -> None:
    if cases > MOST_CASES:
        raise InputError(
            f"This comes to {cases:,} cases; the limit is {MOST_CASES:,} in one run. "
            "Use fewer functions, sizes or replicates."
        )


def cells(study: Study) -> list[CellSpec]:
    """The cells of a study. Of two spellings of one size, the first is kept."""
    methods = 1 + len(study.against)
    check_count(len(study.functions) * len(study.sizes) * study.replicates * methods)
    found: dict[Cell, CellSpec] = {}
    for function, slug in zip(study.functions, _slugs(study.functions), strict=True):
        for size in study.sizes:
            n = size.points(function.d, "The size", function.label)
            settings = structs.replace(study.settings, test_size=_test_points(study, function, n))
            cell = Cell(function.label, function.d, n, settings)
            identity = digest(function.label, function.d, n, *structs.astuple(settings))
            spec = CellSpec(study, function, cell, str(size), f"{slug}-{size}", identity)
            found.setdefault(cell, spec)
    return list(found.values())


def cases(study: Study, of_cells: list[CellSpec]) -> list[CaseSpec]:
    """The replicate is outermost: workers get a mix of sizes, and a cut run stays balanced."""
    return [CaseSpec(cell, replicate) for replicate in range(study.replicates) for cell in of_cells]


def _test_points(study: Study, function: Function | Dataset, n: int) -> int:
    if isinstance(function, Function):
        return study.test_size.points(function.d, "test_size", function.label)
    if study.settings.compare == "designs":
        raise InputError(
            f"A design study needs a function to run at new points; {function.name} is a "
            "Dataset of stored runs. Leave it out, or compare emulators."
        )
    return function.held_out(n)


def _slugs(functions: list[Function | Dataset]) -> list[str]:
    """Unique names of plain characters, so that an item's id works with -k and in a shell."""
    seen: Counter[str] = Counter()
    slugs = []
    for function in functions:
        text = function.label + ("" if function.d == function.default_d else f"_d{function.d}")
        slug = re.sub(r"[^A-Za-z0-9_.]+", "_", text).strip("_")[:60] or "function"
        seen[slug] += 1
        slugs.append(slug if seen[slug] == 1 else f"{slug}+{seen[slug]}")
    return slugs
