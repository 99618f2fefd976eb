"""Heat maps with a row for each function."""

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

_MOST_ROWS = 36  # on one printed page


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
    if len(order) > 1:
        columns = list(order)
        rows = {name: [mean_standing(f, m) for m in order] for name, f in functions.items()}
        shading = _Shading("Mean SRR", 1, 2 * len(order), ".1f")
        caption = "SRR on RMSPE of each method on each function, averaged over the design sizes."
    else:
        columns = [f"n = {size}" for size in league.by_size()]
        rows = {
            name: [
                mean_standing([f for f in fields if f.size == size], order[0], "median", "nse")
                for size in league.by_size()
            ]
            for name, fields in functions.items()
        }
        shading = _Shading("Median NSE", 0, 1, ".3f")
        caption = f"Median NSE of {order[0]} on each function and design size."
    names = [name for name, row in rows.items() if not all(map(math.isnan, row))]
    parts = math.ceil(len(names) / _MOST_ROWS)
    for part in range(parts):
        shown = names[part * len(names) // parts : (part + 1) * len(names) // parts]
        draw = partial(_draw, {name: rows[name] for name in shown}, columns, shading)
        suffix, note = (f"-{part + 1}", f" Part {part + 1} of {parts}.") if parts > 1 else ("", "")
        yield Chart(f"{prefix}heat-map{suffix}", f"{caption} Darker is better.{note}", draw)


def _draw(rows: dict[str, list[float]], columns: list[str], shading: _Shading) -> Figure:
    left, height = margin_for(list(rows)), ROW * len(rows)
    step = min(max((WIDTH - left - 0.8) / len(columns), 0.36), 1.1)
    longest = max(inches(label(column)) for column in columns)
    slanted = longest > step - 0.06
    top = 0.71 * longest + 0.2 if slanted else 0.28
    right = max(0.8, 0.71 * longest * slanted)
    width, bar_height = step * len(columns), min(max(height, 0.8), 2.2)
    sheet = Sheet(max(left + width + right, WIDTH), top + max(height, bar_height) + 0.1, {})
    left += (sheet.width - left - width - right) / 2
    axes = sheet.axes(left, top, width, height)
    values = np.array(list(rows.values()))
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
        text = axes.text(index, -0.75, label(column), ha="center", rotation_mode="anchor")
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
