"""The figures of a whole league: ranks by size and by trait, and accuracy against time."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from pytest_vlse.analysis.fields import Field
from pytest_vlse.analysis.leagues import League, mean_standing
from pytest_vlse.arrays import Array
from pytest_vlse.report.figures.chart import Chart
from pytest_vlse.report.figures.heat_map import srr_maps
from pytest_vlse.report.figures.method_rows import MOST_PANELS, row_figure
from pytest_vlse.report.figures.palette import Palette
from pytest_vlse.report.figures.panels import Panel, boxes_with_dots, lettered, panel_figure
from pytest_vlse.report.figures.scales import Scale, scale_for
from pytest_vlse.report.figures.sheet import (
    WIDTH,
    Sheet,
    margin_for,
    name_rows,
    points,
    stripe_rows,
)
from pytest_vlse.report.many_methods import are_many
from pytest_vlse.report.text.ranking import is_grid
from pytest_vlse.results.run import FunctionFacts


def rank_charts(prefix: str, league: League, looks: Palette) -> Iterator[Chart]:
    """The thesis's figures 6.5 and 6.4."""
    best = 2 * len(looks)
    groups = {f"n = {size}": fields for size, fields in league.by_size().items()}
    grouping, dot = "by design size", "a function"
    if are_many(looks) and len(groups) > MOST_PANELS:
        groups = {"all sizes": league.fields}
        grouping, dot = "over all design sizes", "a function at one size"
    key = f"Each dot is {dot}, and the large marker is the median."
    title = "Scaled average reverse rank, SRR (higher is better)"
    yield Chart(
        f"{prefix}srr",
        f"SRR on RMSPE {grouping}, from 1 (always last) to {best} (always first). {key}",
        partial(_by_size, groups, looks, "srr", title, Scale(1, best)),
    )
    title = "Share of replicates worse than the best median, p_worse (lower is better)"
    yield Chart(
        f"{prefix}p-worse",
        "The share of a method's replicates whose RMSPE is worse than the best median, "
        f"{grouping}. The method with the best median has 0.5. {key}",
        partial(_by_size, groups, looks, "p_worse", title, Scale(0.5, 1)),
    )


def trait_charts(
    prefix: str, league: League, looks: Palette, functions: Sequence[FunctionFacts]
) -> Iterator[Chart]:
    strata = league.by_dimension() | league.by_trait(functions)
    strata = {name: fields for name, fields in strata.items() if len(fields) < len(league.fields)}
    if not strata:
        return
    named = {f"{n} ({len(f)})": f for n, f in ({"all functions": league.fields} | strata).items()}
    caption = (
        "Mean SRR on RMSPE among the functions of each dimension and trait. The number of "
        "cells is in brackets; a function has several traits, so the groups overlap."
    )
    if are_many(looks):
        yield from srr_maps(f"{prefix}traits", caption, named, list(looks))
    else:
        yield Chart(f"{prefix}traits", caption, partial(_by_stratum, named, looks))


def time_charts(prefix: str, league: League, looks: Palette) -> Iterator[Chart]:
    steps, task = league.settings.kind.timings, league.settings.kind.timed_work
    caption = f"Normalized RMSE against the time to {task}, as medians over the successful cases."
    sizes = league.by_size()
    if are_many(looks):
        groups, draw = [[field] for field in league.fields], _beside_time
        caption += " Each dot is a function at one size. Left is better."
    elif is_grid(league) and len(sizes) > 1:
        groups, draw = list(sizes.values()), _against_time
        caption += f" Lower left is better. Markers grow with the design size ({', '.join(sizes)})."
    else:
        # A line through sizes that hold different functions would show no trend.
        groups, draw = [league.fields], _against_time
        caption += " Lower left is better."
    tracks = {m: np.array([_time_and_error(fields, m, steps) for fields in groups]) for m in looks}
    if timed := {m: looks[m] for m, track in tracks.items() if not np.isnan(track).all()}:
        if len(timed) < len(looks):
            caption += " Methods with no timed success are left out."
        yield Chart(f"{prefix}time", caption, partial(draw, tracks, timed, task))


def _by_size(
    groups: dict[str, list[Field]], looks: Palette, statistic: str, title: str, scale: Scale
) -> Figure:
    values = {
        method: [
            _known([mean_standing([f], method, statistic) for f in g]) for g in groups.values()
        ]
        for method in looks
    }
    if not are_many(looks):
        return panel_figure([Panel(title, values, scale)], list(groups), looks, boxes_with_dots)
    panels = [
        Panel(name, {method: [values[method][index]] for method in looks}, scale)
        for index, name in enumerate(groups)
    ]
    return row_figure(panels, looks, boxes_with_dots, title)


def _known(values: ArrayLike) -> Array:
    array = np.asarray(values, float)
    return np.compress(~np.isnan(array), array)


def _by_stratum(strata: dict[str, list[Field]], looks: Palette) -> Figure:
    names = list(strata)
    left, height = margin_for(names), 0.26 * len(names)
    sheet = Sheet(WIDTH, height + 0.52, looks)
    axes = sheet.axes(left, 0.08, sheet.width - left - 0.1, height)
    Scale(1, 2 * len(looks)).apply(axes.xaxis)
    axes.set_xlabel("Mean SRR (higher is better)")
    stripe_rows(axes, len(names))
    name_rows(axes, names)
    # Each method has its own height in a row, so that ties stay visible.
    offsets = np.linspace(-0.2, 0.2, len(looks))
    for offset, (method, look) in zip(offsets, looks.items(), strict=True):
        srr = [mean_standing(fields, method) for fields in strata.values()]
        rows = np.arange(len(names)) + offset
        points(axes, srr, rows, color=look.colour, marker=look.marker, ms=5.5)
    return sheet.figure


def _time_and_error(fields: list[Field], method: str, steps: Sequence[str]) -> Array:
    cases = [
        (sum(record.scores.get(step, 0) for step in steps), record.scores["e_rmse"])
        for field in fields
        for record in field.records[method]
        if record.status == "ok" and {steps[0], "e_rmse"} <= record.scores.keys()
    ]
    return np.median(np.minimum(cases, 1e300), axis=0) if cases else np.full(2, np.nan)


def _beside_time(tracks: dict[str, Array], looks: Palette, task: str) -> Figure:
    panels = []
    for title, column in (("Normalized RMSE", 1), (f"Seconds to {task}", 0)):
        values = {method: [_known(tracks[method][:, column])] for method in looks}
        panels.append(Panel(title, values, scale_for([sample for (sample,) in values.values()])))
    return row_figure(lettered(panels), looks, boxes_with_dots)


def _against_time(tracks: dict[str, Array], looks: Palette, task: str) -> Figure:
    sheet = Sheet(WIDTH, 3.1, looks)
    axes = sheet.axes(0.8, 0.1, sheet.width - 0.9, 2.55)
    across, up = (scale_for([tracks[method][:, i] for method in looks]) for i in range(2))
    across.apply(axes.xaxis)
    up.apply(axes.yaxis)
    axes.set(xlabel=f"Seconds to {task}", ylabel="Normalized RMSE")
    for method, look in looks.items():
        seconds, errors = tracks[method].T
        x, y = across.place(seconds), up.place(errors)
        axes.plot(x, y, color=look.colour, lw=0.8, alpha=0.7)
        for index, size in enumerate(np.linspace(8.5, 4.5, len(x))[::-1]):
            marker = "^" if errors[index] > up.high else "v" if errors[index] < up.low else ""
            style = {"marker": marker or look.marker, "ms": size, "mec": "white", "mew": 0.5}
            points(axes, x[index], y[index], color=look.colour, **style)
    return sheet.figure
