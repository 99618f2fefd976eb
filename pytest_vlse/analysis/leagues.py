"""Averaging ranks over cells: over a whole suite, and by size, dimension and trait."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pytest_vlse.analysis.fields import Field
from pytest_vlse.results.record import Record
from pytest_vlse.results.run import FunctionFacts
from pytest_vlse.settings import Settings, varying

_DIMENSIONS = {"d = 1": 1, "d = 2 to 3": 3, "d = 4 to 8": 8, "d > 8": math.inf}


class Overall(NamedTuple):
    """One method over a league. NaN stands for "not defined"."""

    method: str
    srr: float
    best: float
    nse: float  # this and the next two are medians over the successful cases
    coverage: float
    seconds: float
    failures: int


@dataclass(frozen=True)
class League:
    """Cells with the same methods, whose SRRs can therefore be averaged."""

    methods: tuple[str, ...]
    fields: list[Field]

    @cached_property
    def settings(self) -> Settings:
        """Those of its first cell, without sizes. All cells share them, but for the `swept`."""
        return self.fields[0].cell.settings.shared_by_cells()

    @cached_property
    def swept(self) -> list[str]:
        return varying(field.cell.settings for field in self.fields)

    def by_level(self) -> dict[str, list[Field]]:
        groups = defaultdict(list)
        for name in self.swept:
            for field in sorted(self.fields, key=lambda field: getattr(field.cell.settings, name)):
                value = getattr(field.cell.settings, name)
                groups[f"{name}={value}"].append(field)
        return dict(groups)

    def records(self, method: str) -> list[Record]:
        return [record for field in self.fields for record in field.records[method]]

    def overall(self) -> list[Overall]:
        """A row for each method, the best first."""
        rows = [self._overall(method) for method in self.methods]
        return sorted(rows, key=lambda row: math.inf if math.isnan(row.srr) else -row.srr)

    def by_size(self) -> dict[str, list[Field]]:
        groups = defaultdict(list)
        for field in sorted(self.fields, key=lambda field: size_order(field.size)):
            groups[field.size].append(field)
        return dict(groups)

    def by_dimension(self) -> dict[str, list[Field]]:
        groups = defaultdict(list)
        for field in self.fields:
            band = next(band for band, most in _DIMENSIONS.items() if field.cell.d <= most)
            groups[band].append(field)
        return dict(groups)

    def by_trait(self, functions: Iterable[FunctionFacts]) -> dict[str, list[Field]]:
        traits = {(facts.function, facts.d): facts.traits for facts in functions}
        groups = defaultdict(list)
        for field in self.fields:
            for trait in traits.get((field.cell.function, field.cell.d), ()):
                groups[trait].append(field)
        return dict(sorted(groups.items()))

    def _overall(self, method: str) -> Overall:
        records = self.records(method)
        scores = [record.scores for record in records if record.status == "ok"]
        steps = self.settings.kind.timings
        timed = [s for s in scores if steps[0] in s]
        return Overall(
            method,
            srr=mean_standing(self.fields, method, "srr"),
            best=mean_standing(self.fields, method, "best"),
            nse=_median([s["nse"] for s in scores if "nse" in s]),
            coverage=_median([s["ecp"] for s in scores if "ecp" in s]),
            seconds=_median([sum(s.get(step, 0) for step in steps) for s in timed]),
            failures=len(records) - len(scores),
        )


def leagues(fields: Iterable[Field], *, pool_sweeps: bool = False) -> list[League]:
    """Group fields by their settings and methods, the largest group first.

    With `pool_sweeps`, fields that differ only in the level of a sweep are one league.
    """
    groups = defaultdict(list)
    for field in fields:
        settings = field.cell.settings.shared_by_cells()
        groups[settings.unswept() if pool_sweeps else settings, field.methods].append(field)
    found = [League(methods, group) for (_, methods), group in groups.items()]
    return sorted(found, key=lambda league: (-len(league.fields), league.settings, league.methods))


def mean_standing(
    fields: Iterable[Field], method: str, statistic: str = "srr", metric: str = "rmspe"
) -> float:
    """The mean over cells of a method's `srr`, `p_worse` or `best`."""
    standings = (field.standings.get(metric, {}).get(method) for field in fields)
    values = [getattr(standing, statistic) for standing in standings if standing]
    return statistics.fmean(values) if values else math.nan


def size_order(size: str) -> tuple[bool, int]:
    return size.endswith("d"), int(size.removesuffix("d"))


def _median(values: list[float]) -> float:
    return statistics.median(values) if values else math.nan
