"""Before and after: each gated score against its baseline, cell by cell."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pytest_vlse.analysis.gate.verdict import Group, Verdict
from pytest_vlse.report.figures.chart import Chart
from pytest_vlse.report.figures.palette import INK, MUTED, Look, Palette
from pytest_vlse.report.figures.scales import Scale, scale_for
from pytest_vlse.report.figures.sheet import (
    ROW,
    WIDTH,
    Sheet,
    margin_for,
    name_rows,
    points,
    stripe_rows,
)
from pytest_vlse.report.file_names import Stems
from pytest_vlse.report.medians import score_title

_MOST_CELLS = 30
_MOST_CHARTS = 12


def gate_charts(verdict: Verdict, looks: Palette, stems: Stems) -> Iterator[Chart]:
    """A chart for each gated method and score, those that regressed first."""
    gated = defaultdict(list)
    for group in sorted(verdict.groups, key=lambda group: group.finding != "regressed"):
        gated[group.method, group.metric].append(group)
    for (method, metric), groups in list(gated.items())[:_MOST_CHARTS]:
        cells = [group for group in groups if group.kind == "cell"]
        cells.sort(key=lambda group: (group.finding != "regressed", -round(group.ratio, 3)))
        rows = [group for group in groups if group.kind == "suite"] + cells[:_MOST_CELLS]
        which = f"the worst {_MOST_CELLS} of {len(cells):,} cells"
        title = f"{method}: {score_title(metric)}"
        look = looks.get(method, Look(INK, "o"))
        yield Chart(
            stems.take(f"gate-{method}-{metric}"),
            f"{title} before and after, in {which if len(cells) > _MOST_CELLS else 'each cell'}. "
            "(A) Medians. (B) The geometric mean of how many times worse a case became, "
            "with the tolerance shaded.",
            partial(_draw, title, rows, look, verdict.rules.tolerance),
        )


def _draw(title: str, rows: list[Group], look: Look, tolerance: float) -> Figure:
    names = [group.name for group in rows]
    left, height = margin_for(names), ROW * len(rows)
    legend = {"baseline": Look("#aaaaaa", "o"), "now": look}
    sheet = Sheet(max(WIDTH, left + 5), height + 0.55, legend, title)
    width = (sheet.width - left - 1.0) / 2
    medians = sheet.axes(left, 0.26, width, height)
    ratios = sheet.axes(left + width + 0.25, 0.26, width, height)
    for axes, labels in ((medians, names), (ratios, [""] * len(rows))):
        stripe_rows(axes, len(rows))
        name_rows(axes, labels)
    _medians(medians, rows, look, legend["baseline"])
    _ratios(ratios, rows, look, tolerance)
    return sheet.figure


def _medians(axes: Axes, rows: list[Group], look: Look, baseline: Look) -> None:
    # The suite has no median worth showing: it would mix the functions' units.
    y = [row for row, group in enumerate(rows) if group.kind == "cell"]
    values = np.array([(rows[row].before, rows[row].after) for row in y])
    scale = scale_for(list(values))
    scale.apply(axes.xaxis)
    before, after = scale.place(values).T
    axes.hlines(y, before, after, color=baseline.colour, lw=1)
    points(axes, before, y, color=baseline.colour, marker=baseline.marker, ms=7)
    points(axes, after, y, color=look.colour, marker=look.marker, ms=4.5)
    axes.set_title("(A) Median")


def _ratios(axes: Axes, rows: list[Group], look: Look, tolerance: float) -> None:
    ratios = np.array([group.ratio for group in rows])
    reach = 1.1 + tolerance
    low, high = np.clip([min(ratios.min(), 1 / reach), max(ratios.max(), reach)], 1e-6, 1e6)
    scale = Scale(float(low), float(high), log=bool(high > 4 * low))
    scale.apply(axes.xaxis)
    axes.axvspan(1 / (1 + tolerance), 1 + tolerance, color="#d9d9d9", lw=0, zorder=1)
    axes.axvline(1, color=MUTED, lw=0.7, zorder=1)
    y = np.arange(len(rows))
    axes.hlines(y, 1, scale.place(ratios), color=look.colour, lw=1)
    points(axes, scale.place(ratios), y, color=look.colour, marker=look.marker, ms=4.5)
    for row, group in enumerate(rows):
        if group.finding != "unchanged":
            weight = "bold" if group.finding == "regressed" else "normal"
            beside = axes.get_yaxis_transform()
            axes.text(
                1.02, row, group.finding, transform=beside, va="center", size=7, weight=weight
            )
    axes.set_title("(B) Error ratio (above 1 is worse)")
