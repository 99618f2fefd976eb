"""Telling a sheet's inputs from its run numbers, labels and constants."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pytest_vlse.arrays import Array
from pytest_vlse.errors import InputError, first_few
from pytest_vlse.functions.tables.numbers import is_number, read_numbers, refuse_faults
from pytest_vlse.functions.tables.sheet import Sheet, shown
from pytest_vlse.functions.tables.summaries import refuse_labelled, refuse_unlabelled

Names = str | Iterable[str]

_COUNTER_NAME = re.compile(
    r"(run|case|sample|trial|row|file|job|sim|simulation|experiment|design|point)?"
    r"(id|no|nr|num|number|index|idx)?|unnamed\d+|column\d+"
)
_DATE_NAME = re.compile(r"(run)?(date|datetime|timestamp)")
# A number with a unit, such as 12%, $3 or 1.5 m2. A column of these is an input to be corrected.
_QUANTITY = re.compile(r"[^\w#]?\s?\d+(,\d+)*(\.\d+)?(e[-+]?\d+)?\s?([^\d\s]+\d?)?", re.IGNORECASE)
_HOW_TO_SAY = "with --inputs or --ignore (in Python, inputs= or ignore=)"


class Runs(NamedTuple):
    x: Array
    y: Array
    inputs: list[str]
    output: str
    left_out: dict[str, str]  # a column's name -> why
    notes: list[str]
    rows: Sequence[object]


def select_runs(
    sheet: Sheet, output: str, inputs: Names | None, ignore: Names, decimal: str | None
) -> Runs:
    """The output and the inputs: those named, or else every column that can be one."""
    target = sheet.find(str(output))
    if len(sheet.rows) < 2:
        raise InputError(f"{sheet.origin} needs at least two runs; it has {len(sheet.rows)}.")
    ignored = _find_all(sheet, ignore)
    given = range(len(sheet.names)) if inputs is None else _find_all(sheet, inputs)
    if target in ignored or (inputs is not None and target in given):
        raise InputError(f"{sheet.names[target]!r} is the output: it cannot be listed again.")
    columns = [column for column in given if column != target and column not in ignored]
    refuse_labelled(sheet)
    reasons = {} if inputs is not None else {c: _why_not_numbers(sheet, c) for c in columns}
    columns = [column for column in columns if not reasons.get(column)]
    values = read_numbers(sheet, [*columns, target], decimal)
    refuse_faults(sheet, [*columns, target], values)
    x, y = dict(zip(columns, values.T, strict=False)), values[:, -1]
    notes = list(sheet.notes)
    if inputs is None:
        reasons |= _why_not_inputs(sheet, x)
        x = {column: x[column] for column in columns if not reasons.get(column)}
        notes += _other_outputs(sheet, x, y, target)
    left_out = {
        sheet.names[column]: reason
        for column, reason in sorted(reasons.items())
        if reason and (reason, sheet.names[column]) != ("empty", f"(column {column + 1})")
    }
    if not x:
        why = first_few(f"{shown(name)}: {reason}" for name, reason in left_out.items())
        raise InputError(
            f"{sheet.origin} has no inputs beside {sheet.names[target]!r}"
            f"{f' ({why})' if why else ''}. It needs a column of numbers that vary."
        )
    table = np.column_stack([*x.values(), y])
    refuse_unlabelled(sheet, [*x, target], table)
    names = [sheet.names[column] for column in x]
    return Runs(table[:, :-1], y, names, sheet.names[target], left_out, notes, sheet.rows)


def _find_all(sheet: Sheet, names: Names) -> list[int]:
    """A text lists names between commas, unless it is one column's name as it stands."""
    found = []
    for entry in names if isinstance(names, Iterable) and not isinstance(names, str) else [names]:
        parts = [str(entry)] if str(entry) in sheet.names else str(entry).split(",")
        found += [sheet.find(part.strip()) for part in parts if part.strip()]
    return list(dict.fromkeys(found))


def _why_not_numbers(sheet: Sheet, column: int) -> str:
    """Why a column that holds no numbers can be left out; nothing if it should hold them."""
    cells = sheet.columns[column]
    filled = list(filter(None, cells))
    if not filled:
        return "empty"
    if len(set(cells)) == 1:
        return "constant"
    if any(map(is_number, filled)) or all(map(_QUANTITY.fullmatch, filled)):
        return ""
    if len(filled) == len(cells) >= 2 * len(set(cells)):
        raise InputError(
            f"In {sheet.origin}, column {shown(sheet.names[column])} holds categories "
            f"({first_few(map(shown, dict.fromkeys(cells)), 3)}), starting in row "
            f"{sheet.rows[0]}. Code them as numbers, or leave the column out {_HOW_TO_SAY}."
        )
    return "text"


def _why_not_inputs(sheet: Sheet, x: dict[int, Array]) -> dict[int, str]:
    reasons, counting = {}, []
    for column, values in x.items():
        distinct = np.array(list(dict.fromkeys(values)))
        are_labels = 2 * len(distinct) > len(values) and not (values % 1).any()
        name = re.sub(r"[\W_]", "", sheet.names[column].lower())
        if len(distinct) == 1:
            reasons[column] = "constant"
        elif _DATE_NAME.fullmatch(name):
            reasons[column] = "date"
        elif are_labels and _COUNTER_NAME.fullmatch(name):
            reasons[column] = "run number"
        elif are_labels and distinct[0] in (0, 1) and (distinct[1:] == distinct[:-1] + 1).all():
            counting.append(column)
    # Where nothing else varies, 1, 2, 3 are the steps of a sweep.
    if len(reasons) + len(counting) < len(x):
        reasons |= dict.fromkeys(counting, "run number")
    return reasons


def _other_outputs(sheet: Sheet, x: dict[int, Array], y: Array, target: int) -> list[str]:
    """Another output among the inputs makes any emulator look better than it is."""
    later = [column for column in x if column > target] if x and min(x) < target else []
    output = sheet.names[target]
    copies = [column for column in x if len(x) > 1 and _keeps_order(x[column], y)]
    if any(column in later or _are_related(sheet.names[column], output) for column in copies):
        raise InputError(
            f"In {sheet.origin}, the runs are in the same order by {shown(output)} as by "
            f"{_listed(sheet, copies)}, which may be the output in another form. "
            f"Say which columns are inputs {_HOW_TO_SAY}."
        )
    if later:
        return [
            f"Taken as inputs, though they come after the output: {_listed(sheet, later)}. "
            "Leave out any that are outputs too, or the scores will be too good."
        ]
    return []


def _keeps_order(values: Array, y: Array) -> bool:
    """Whether the values never fall, or never rise, as y rises. Ties from rounding are allowed."""
    rising = (signed[np.lexsort((signed, y))] for signed in (values, -values))
    return len(np.unique(values)) >= 8 and any((run[1:] >= run[:-1]).all() for run in rising)


def _are_related(name: str, other: str) -> bool:
    shorter, longer = sorted((name.casefold(), other.casefold()), key=len)
    return shorter in longer and (len(shorter) > 2 or "log" in longer or "sqrt" in longer)


def _listed(sheet: Sheet, columns: Sequence[int]) -> str:
    return first_few((shown(sheet.names[column]) for column in columns), 10)
