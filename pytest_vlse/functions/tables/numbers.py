"""Cells as numbers, with a decimal point or a decimal comma."""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from pytest_vlse.arrays import Array
from pytest_vlse.errors import InputError, counted
from pytest_vlse.functions.tables.sheet import Sheet, shown

_EXPONENT = r"(?:[eEdD][-+]?\d+)?"  # Fortran writes 1.5D+03
_SIGN = "[-+\N{MINUS SIGN}]?"
_PLAIN = {
    mark: re.compile(rf"{_SIGN}(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+){_EXPONENT}") for mark in ".,"
}
_GROUPED = {
    mark: re.compile(rf"{_SIGN}[1-9]\d{{0,2}}(?:[{between}'\s]\d{{3}})+(?:[{mark}]\d*)?")
    for mark, between in (".,", ",.")
}
_NUMBER = re.compile("|".join(form.pattern for form in (*_PLAIN.values(), *_GROUPED.values())))
_TO_PYTHON = str.maketrans("dD,\N{MINUS SIGN}", "ee.-")
_FLAGS = {"false": 0.0, "true": 1.0}
_MOST_LISTED = 10


def is_number(cell: str) -> bool:
    """Whether the cell is a number in some convention."""
    return bool(_NUMBER.fullmatch(cell)) or cell.lower() in _FLAGS


def read_numbers(sheet: Sheet, columns: Sequence[int], decimal: str | None) -> Array:
    """These columns as a (rows, columns) array, with NaN for each cell that is not a number.

    Thousands separators are read only where `decimal` is given, so that one stray 1,234 among
    decimal points cannot become a thousand times too big.
    """
    if decimal not in (None, *_PLAIN):
        raise InputError(f"The decimal mark must be '.' or ','; got {decimal!r}.")
    mark = decimal or _decimal_mark(sheet, columns)
    values = [
        [_value(cell, mark, grouped=decimal is not None) for cell in sheet.columns[column]]
        for column in columns
    ]
    return np.array(values).T


def refuse_faults(sheet: Sheet, columns: Sequence[int], values: Array) -> None:
    """Report the cells that `read_numbers` could not read."""
    faults = [(row, columns[index]) for row, index in np.argwhere(~np.isfinite(values))]
    if not faults:
        return
    cells = [sheet.columns[column][row] for row, column in faults]
    listed = "".join(
        f"\n  {sheet.place(*fault)}: {repr(shown(cell)) if cell else 'empty'}"
        for fault, cell in zip(faults[:_MOST_LISTED], cells, strict=False)
    )
    if len(faults) > _MOST_LISTED:
        listed += f"\n  and {len(faults) - _MOST_LISTED:,} more"
    advice = "Correct them, delete their rows, or leave their columns out."
    if any(is_number(cell) and not cell.isdigit() and "e" not in cell.lower() for cell in cells):
        advice = (
            "Use one decimal mark throughout. If the numbers have thousands separators, state "
            "the decimal mark, as in --decimal . (in Python, decimal='.')."
        )
    raise InputError(
        f"{sheet.origin} has {counted(len(faults), 'cell')} without a usable number:"
        f"{listed}\n{advice}"
    )


def _value(cell: str, mark: str, *, grouped: bool) -> float:
    if _PLAIN[mark].fullmatch(cell):
        return float(cell.translate(_TO_PYTHON))
    if grouped and _GROUPED[mark].fullmatch(cell):
        return float(re.sub(rf"(?<=\d)[^\d{mark}]", "", cell).translate(_TO_PYTHON))
    return _FLAGS.get(cell.lower(), math.nan)


def _decimal_mark(sheet: Sheet, columns: Sequence[int]) -> str:
    """The mark of most of the cells that can be read only one way."""
    votes: Counter[str] = Counter()
    doubtful = None
    for column in columns:
        for row, cell in enumerate(sheet.columns[column]):
            for mark, other in (".,", ",."):
                if mark not in cell or not _PLAIN[mark].fullmatch(cell):
                    continue
                if not _GROUPED[other].fullmatch(cell):
                    votes[mark] += 1
                elif mark == "," or sheet.separator == ";":  # as where 1.234 is over a thousand
                    doubtful = doubtful or (row, column)
    if doubtful and not votes:
        row, column = doubtful
        cell = sheet.columns[column][row]
        raise InputError(
            f"In {sheet.origin}, {sheet.place(row, column)}, {cell!r} could be "
            f"{cell.replace(',', '.')} or {re.sub('[.,]', '', cell)}, and no other cell settles "
            "it. State the decimal mark: --decimal , or --decimal . (in Python, decimal=)."
        )
    return "," if votes[","] > votes["."] else "."
