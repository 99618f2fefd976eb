"""Splitting a text file into cells."""

import csv
import io
import re
from pathlib import Path
from statistics import median_high
from typing import NamedTuple

import pandas as pd

from pytest_vlse.errors import InputError
from pytest_vlse.functions.tables.numbers import is_number
from pytest_vlse.functions.tables.sheet import MOST_COLUMNS, check_size

MOST_BYTES = 20_000_000
BLANKS = r"\s+"
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", BLANKS: "blanks"}
_SAMPLE_ROWS = 200
_QUOTED_CELL = re.compile(r'"[^"]*(?:""[^"]*)*"(?=[\t;,|]|$)')


class Row(NamedTuple):
    number: int  # from 1, as a spreadsheet shows it
    cells: list[str]
    line: str  # the file's line of that number

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def numbers(self) -> int:
        return sum(map(is_number, self.cells))


def read_rows(path: Path) -> tuple[list[Row], str]:
    """The rows that are not empty, and the separator of their cells."""
    lines = _lines(path)
    separator = max(SEPARATORS, key=lambda candidate: _merit(lines[:_SAMPLE_ROWS], candidate))
    check_size(str(path), len(lines), _most_cells(lines, separator))
    try:
        return _split(lines, separator), separator
    except (pd.errors.ParserError, csv.Error) as error:
        stray = (i for i, line in enumerate(lines, 1) if '"' in _QUOTED_CELL.sub("", line))
        where = f"Line {line} has a stray quote: remove it." if (line := next(stray, 0)) else ""
        raise InputError(
            f"{path} cannot be split at its {SEPARATORS[separator]} ({error}). {where}".rstrip()
        ) from None


def _lines(path: Path) -> list[str]:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    if len(content) > MOST_BYTES:
        raise InputError(f"{path} is over the limit of {MOST_BYTES:,} bytes. Use a part of it.")
    not_text = InputError(
        f"{path} is not UTF-8 text: it may be in another encoding, or a workbook. Save it as "
        '"CSV UTF-8" from your spreadsheet, or with the encoding UTF-8 from your editor.'
    )
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise not_text from None
    if "\0" in text:
        raise not_text
    lines = [
        "" if line.startswith("```") else line.rstrip("\n")
        for line in io.StringIO(text, newline=None)
    ]
    while lines and not lines[-1].strip(" \t;,"):  # Spreadsheets can export thousands of these.
        lines.pop()
    if not lines:
        raise InputError(f"{path} is empty. Expected a row of column names, then a row a run.")
    return lines


def _most_cells(lines: list[str], separator: str) -> int:
    if separator == BLANKS:  # pandas splits at spaces and tabs only
        return max(len(re.findall(r"[^ \t]+", line)) for line in lines)
    return max(line.count(separator) for line in lines) + 1


def _split(lines: list[str], separator: str, quoting: int = csv.QUOTE_MINIMAL) -> list[Row]:
    width = max(_most_cells(lines, separator), 1)
    frame = pd.read_csv(  # type: ignore[call-overload]
        io.StringIO("\n".join(lines) + "\n"),
        sep=separator,
        names=range(width),
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        quoting=quoting,
        # Only the Python engine tells a short row from one with empty cells, and only the C
        # engine reads quotes between blanks.
        engine="c" if separator == BLANKS else "python",
    )
    rows = []
    for number, record in enumerate(frame.to_numpy().tolist(), 1):
        cells = [cell.strip() for cell in record if isinstance(cell, str)]
        if any(cells):
            cells = list(filter(None, cells)) if separator == BLANKS else cells
            rows.append(Row(number, cells, lines[number - 1]))
    return rows


def _merit(lines: list[str], separator: str) -> tuple[bool, int, int]:
    """The right separator gives a header as wide as the runs, many numbers and little text."""
    if (width := _most_cells(lines, separator)) > MOST_COLUMNS:
        return True, width, 0  # It is chosen, and then refused for its size.
    try:
        rows = _split(lines, separator)
    except (pd.errors.ParserError, csv.Error):  # A quote is open, or the sample ends inside one.
        rows = _split([line.replace('"', "") for line in lines], separator, csv.QUOTE_NONE)
    runs = [row for row in rows if row.numbers]
    if not runs:
        return False, 0, 0
    width = median_high(len(row.cells) for row in runs)
    numbers = sum(row.numbers for row in runs)
    has_header = any(len(row.cells) == width for row in rows if not row.numbers)
    is_table = has_header and median_high(row.numbers for row in runs) > 1
    return is_table, numbers, numbers - sum(row.filled for row in runs)
