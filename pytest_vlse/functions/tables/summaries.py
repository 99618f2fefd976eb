"""Refusing the totals and means below a table, which would pass for runs."""

import math
import re

import numpy as np

from pytest_vlse.arrays import Array
from pytest_vlse.errors import InputError
from pytest_vlse.functions.tables.sheet import Sheet

_LABEL = re.compile(r"(grand )?totals?|sum|mean|average|median|std|sd|stdev", re.IGNORECASE)
_LAST_DIGITS = re.compile(r"(?:[.,](?:0|(\d*)))?(?:[eEdD]([-+]?\d{1,3}))?$")
_MOST_SUMMARIES = 10
_LEAST_RUNS = 8  # with fewer, a run matches by chance too often


def refuse_labelled(sheet: Sheet) -> None:
    """The column that labels such a row is not otherwise read."""
    for column, cells in enumerate(sheet.columns):
        for row in range(len(cells))[-5:]:
            if _LABEL.fullmatch(cells[row].rstrip(":")) and cells.count(cells[row]) == 1:
                raise InputError(
                    f"In {sheet.origin}, {sheet.place(row, column)} says {cells[row]!r}, so the "
                    "row looks like a summary. Delete it or, if it is a run, reword that cell."
                )


@np.errstate(all="ignore")  # A summary that overflows matches nothing.
def refuse_unlabelled(sheet: Sheet, columns: list[int], values: Array) -> None:
    """`values` holds these columns of the sheet: the inputs, then the output."""
    end = len(values)
    rounding = {
        row: np.array([_rounding(sheet.columns[column][row]) for column in columns])
        for row in range(end)[-_MOST_SUMMARIES - _LEAST_RUNS :]
    }
    usual = np.median(list(rounding.values()), axis=0)
    for start in range(max(end - _MOST_SUMMARIES, _LEAST_RUNS), end):
        found = (
            (row, _summary(values[:start], usual, values[row], rounding[row]))
            for row in range(start, end)
        )
        if (first := next(found))[1]:
            listed = (
                f"row {sheet.rows[row]} is the {kind}" for row, kind in (first, *found) if kind
            )
            raise InputError(
                f"{sheet.origin} ends in what looks like a summary: in every input and the output, "
                f"{' and '.join(listed)} of the runs above. Delete any "
                "summary rows. If such a row is a run, move it to the top."
            )


def _summary(runs: Array, usual: Array, row: Array, rounding: Array) -> str:
    """Which summary of the runs the row is, if any. `usual` is the runs' own rounding."""
    n, sd, levels = len(runs), runs.std(axis=0), np.unique(runs[:, -1])
    # An output as coarse as 0 or 1 is near any summary. Inputs may be: the output then decides.
    fine = max(np.median(abs(levels - np.median(levels))) / 10, abs(row[-1]) / 200)
    rounding = np.append(rounding[:-1], min(rounding[-1], fine))
    if (abs(runs - row) <= rounding).all(axis=1).any():  # a replicate, as of a centre point
        return ""
    summaries = [
        ("mean", runs.mean(axis=0)),
        ("sum", runs.sum(axis=0)),
        ("median", np.median(runs, axis=0)),
        ("count", n),
        *(("sd", runs.std(axis=0, ddof=ddof)) for ddof in (0, 1)),
        *(("variance", runs.var(axis=0, ddof=ddof)) for ddof in (0, 1)),
        ("minimum", runs.min(axis=0)),
        ("maximum", runs.max(axis=0)),
    ]
    # A spreadsheet summarises its runs before it rounds them.
    growth = {"mean": 2 / math.sqrt(n), "sum": 2 * math.sqrt(n), "variance": 2 * sd}
    for kind, summary in summaries:
        slack = np.minimum(usual, sd / 20) * growth.get(kind, 1)
        if (abs(row - summary) <= rounding + slack + 1e-12 * abs(row)).all():
            is_last_corner = kind in ("minimum", "maximum") and _lacks_one_point(runs[:, :-1])
            return "" if is_last_corner else kind
    return ""


def _lacks_one_point(x: Array) -> bool:
    """Whether one more run would make a full grid."""
    return math.prod(len(np.unique(column)) for column in x.T) == len(np.unique(x, axis=0)) + 1


def _rounding(cell: str) -> float:
    """Half a unit in the last digit shown. Python writes whole numbers with .0, which is none."""
    decimals, exponent = _LAST_DIGITS.findall(cell)[0]
    return float(f"0.5e{int(exponent or 0) - len(decimals)}")
