"""Fitting a table with a column for each method into a terminal."""

import math
from collections.abc import Sequence

from pytest_vlse.report.blocks import Table, text_width
from pytest_vlse.report.many_methods import are_many

MOST_COLUMNS = 120
_PLACES = ("first", "second", "third")


def fitted(table: Table, keys: int, srr: Sequence[Sequence[float]]) -> list[Table]:
    """The table if it fits; else each row's leaders if methods are many, or else pieces.

    The methods follow `keys` columns that name a row, and `srr` ranks them in each row.
    """
    if text_width(table) <= MOST_COLUMNS:
        return [table]
    if are_many(srr[0]):
        options = [[_leaders(table, keys, srr, _PLACES[:count])] for count in (3, 2, 1)]
    else:
        options = [table.pieces(keys, len(srr[0]), n) for n in range(1, len(srr[0]) + 1)]
    return next((o for o in options if max(map(text_width, o)) <= MOST_COLUMNS), options[-1])


def _leaders(
    table: Table, keys: int, srr: Sequence[Sequence[float]], places: Sequence[str]
) -> Table:
    end = keys + len(srr[0])
    rows = []
    for row, ranks in zip(table.rows, srr, strict=True):
        losses = [math.inf if math.isnan(rank) else -rank for rank in ranks]
        best = sorted(range(keys, end), key=lambda column: losses[column - keys])[: len(places)]
        rows.append([*row[:keys], *(f"{table.header[i]}: {row[i]}" for i in best), *row[end:]])
    header = [*table.header[:keys], *places, *table.header[end:]]
    return Table(header, rows, text_columns=len(header))
