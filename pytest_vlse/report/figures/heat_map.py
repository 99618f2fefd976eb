"""Heat maps of methods by functions or by traits."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from pytest_vlse.analysis.fields import Field
from pytest_vlse.analysis.leagues import League, mean_standing
from pytest_vlse.report.figures.chart import Chart
from pytest_vlse.report.figures.lettering import inches, label
from pytest_vlse.report.figures.palette import INK
from pytest_vlse.report.figures.sheet import ROW, WIDTH, Sheet, margin_for, name_rows
from pytest_vlse.report.many_methods import are_many

_MOST_ROWS = 36  # on one printed page
_MOST_COLUMNS = 10

Grid = dict[str, dict[str, float]]  # by row, then column


@dataclass(frozen=True)
class _Shading:
    title: str
    low: float
    high: float
    spec: str


def heat_maps(
    prefix: str, league: League, functions: Mapping[str, list[Field]], order: Sequence[str]
) -> Iterator[Chart]:
    """Methods by functions. A lone method has no rank, so it gets its NSE by size instead."""
    name = f"{prefix}heat-map"
    if len(order) > 1:
        caption = "SRR on RMSPE of each method on each function, averaged over the design sizes."
        return srr_maps(name, caption, functions, order)
    grid = {
        function: {
            f"n = {size}": mean_standing(
                [field for field in fields if field.size == size], order[0], "median", "nse"
            )
            for size in league.by_size()
        }
        for function, fields in functions.items()
    }
    caption = f"Median NSE of {order[0]} on each function and design size."
    return _charts(name, caption, grid, _Shading("Median NSE", 0, 1, ".3f"), turned=False)


def srr_maps(
    name: str, caption: str, groups: Mapping[str, list[Field]], order: Sequence[str]
) -> Iterator[Chart]:
    """Each method's mean SRR in each group of cells. A crowd of methods takes the rows."""
    grid = {group: {m: mean_standing(f, m) for m in order} for group, f in groups.items()}
    shading = _Shading("Mean SRR", 1, 2 * len(order), ".1f")
    return _charts(name, caption, grid, shading, turned=are_many(order))


def _charts(
    name: str, caption: str, grid: Grid, shading: _Shading, *, turned: bool
) -> Iterator[Chart]:
    groups = [group for group, row in grid.items() if not all(map(math.isnan, row.values()))]
    parts = math.ceil(len(groups) / (_MOST_COLUMNS if turned else _MOST_ROWS))
    for part in range(parts):
        shown = groups[part * len(groups) // parts : (part + 1) * len(groups) // parts]
        piece = {group: grid[group] for group in shown}
        if turned:
            piece = {key: {group: grid[group][key] for group in shown} for key in grid[shown[0]]}
        suffix, note = (f"-{part + 1}", f" Part {part + 1} of {parts}.") if parts > 1 else ("", "")
        draw = partial(_draw, piece, shading)
        yield Chart(f"{name}{suffix}", f"{caption} Darker is better.{note}", draw)


def _draw(rows: Grid, shading: _Shading) -> Figure:
    columns = [label(column, 32) for column in next(iter(rows.values()))]
    left, height = margin_for(list(rows)), ROW * len(rows)
    longest = max(map(inches, columns))
    slanted = longest > min((WIDTH - left - 0.8) / len(columns), 1.1) - 0.06
    top = 0.71 * longest + 0.2 if slanted else 0.28
    right = max(0.8, 0.71 * longest * slanted)
    step = min(max((WIDTH - left - right) / len(columns), 0.36), 1.1)
    width, bar_height = step * len(columns), min(max(height, 0.8), 2.2)
    sheet = Sheet(max(left + width + right, WIDTH), top + max(height, bar_height) + 0.1, {})
    left += (sheet.width - left - width - right) / 2
    axes = sheet.axes(left, top, width, height)
    values = np.array([list(row.values()) for row in rows.values()])
    norm = Normalize(shading.low, shading.high)
    mesh = axes.pcolormesh(
        np.arange(len(columns) + 1) - 0.5,
        np.arange(len(rows) + 1) - 0.5,
        values.clip(shading.low, shading.high),
        cmap=colormaps["YlGnBu"],
        norm=norm,
        edgecolors="white",
        linewidth=0.8,
    )
    axes.set(xticks=[], frame_on=False)
    name_rows(axes, list(rows))
    for index, column in enumerate(columns):
        text = axes.text(index, -0.75, column, ha="center", rotation_mode="anchor")
        if slanted:
            text.set(rotation=45, ha="left")
    for row, index in np.argwhere(~np.isnan(values)).tolist():
        value = values[row, index]
        entry = format(value, shading.spec if value > -10 else ".2g")
        ink = "white" if norm(value) > 0.55 else INK
        axes.text(index, row, entry, color=ink, size=7, ha="center", va="center_baseline")
    bar = sheet.figure.colorbar(mesh, sheet.axes(left + width + 0.14, top, 0.1, bar_height))
    bar.set_label(shading.title)
    bar.ax.spines[:].set_visible(False)
    return sheet.figure
