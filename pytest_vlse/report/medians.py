"""Tables of median (IQR), as in the thesis's appendix, with a Kruskal-Wallis p for each cell."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pytest_vlse.analysis.fields import Field
from pytest_vlse.analysis.kruskal import kruskal_wallis
from pytest_vlse.report.blocks import number
from pytest_vlse.scores import SCORES, Better, direction_of, lowest_is_best

KEY = (
    "Bold marks the best median. p is from a Kruskal-Wallis test that the methods do not differ "
    "in a cell, with no correction for the number of cells. A failed fit is left out of the median "
    "and counts as the worst in the test."
)


class Entry(NamedTuple):
    text: str
    best: bool = False
    failures: int = 0


class MedianRow(NamedTuple):
    function: str
    n: str
    entries: list[Entry]
    p: str


@dataclass(frozen=True)
class MedianTable:
    name: str  # safe as the stem of a file
    score: str
    methods: list[str]
    rows: list[MedianRow]

    @property
    def tested(self) -> bool:
        return any(row.p != "-" for row in self.rows)


def score_title(metric: str) -> str:
    return SCORES[metric].title if metric in SCORES else metric


def scores_in(fields: Sequence[Field]) -> list[str]:
    """The scores that some method has a value for: the built-in ones first, in their order."""
    found = {
        metric
        for field in fields
        for metric, standings in field.standings.items()
        if not all(math.isnan(standing.median) for standing in standings.values())
    }
    return [metric for metric in SCORES if metric in found] + sorted(found - SCORES.keys())


def median_table(
    name: str, metric: str, functions: Mapping[str, list[Field]], order: Sequence[str]
) -> MedianTable:
    fields = [field for group in functions.values() for field in group]
    methods = [m for m in order if any(m in f.standings.get(metric, {}) for f in fields)]
    rows = []
    for function, group in functions.items():
        for field, n in zip(group, _sizes(group), strict=True):
            declared = [pair for row in field.records.values() for pair in row[0].policy.directions]
            better = direction_of(metric, declared)
            p = kruskal_wallis(field, metric, low_is_bad=better in ("higher", "nominal"))
            entries = list(_entries(field, metric, methods, better))
            rows.append(MedianRow(function, n, entries, "<0.001" if p < 1e-3 else number(p, ".3f")))
    return MedianTable(name, score_title(metric), methods, rows)


def _sizes(fields: list[Field]) -> list[str]:
    uses = Counter(field.cell.n for field in fields)
    return [
        str(cell.n) if uses[cell.n] == 1 else f"{cell.n} (test {cell.settings.test_size})"
        for cell in (field.cell for field in fields)
    ]


def _entries(
    field: Field, metric: str, methods: list[str], better: Better | None
) -> Iterator[Entry]:
    standings = field.standings.get(metric, {})
    medians = {m: s.median for m, s in standings.items() if not math.isnan(s.median)}
    turned = lowest_is_best(np.array(list(medians.values())), better, field.cell.settings.level)
    losses = dict(zip(medians, turned.tolist(), strict=True))
    contested = better is not None and len(set(losses.values())) > 1
    for method in methods:
        failures = sum(record.status != "ok" for record in field.records[method])
        if method not in medians:
            yield Entry("-", failures=failures)
            continue
        median = medians[method]
        # Three digits would show every good NSE as 1.
        shown = f"{median:.4f}" if metric == "nse" and median > -1 else _digits(median, 3)
        best = contested and losses[method] == min(losses.values())
        if len(field.replicates) > 1:
            shown += f" ({_digits(standings[method].iqr, 2)})"
        yield Entry(shown, best, failures)


def _digits(value: float, count: int) -> str:
    if 10 ** (count - 1) <= abs(value) < 1e5 or value == 0:
        return f"{value:.0f}"
    return number(value, f"#.{count}g").removesuffix(".")
