"""Finding the header and the runs among a file's rows."""

import re
from collections.abc import Sequence
from pathlib import Path
from statistics import median_high

from pytest_vlse.errors import InputError, counted
from pytest_vlse.functions.tables.grid import BLANKS, SEPARATORS, Row, read_rows
from pytest_vlse.functions.tables.numbers import is_number
from pytest_vlse.functions.tables.sheet import Sheet, matches

_COMMENT = re.compile(r"[#%](\s|$)")
# Between blanks, a name is words with single blanks between them, or a word and its unit.
_NAMES = [re.compile(r"\S+(?: \S+)*"), re.compile(r"\S+(?: [(\[][^)\]]*[)\]])?(?: @ \S+)?")]
_FAILED_VALUE = re.compile(r"[-+]?(nan|inf)|n/?a|null|#\w.*|.*(fail|error).*", re.IGNORECASE)


def read_sheet(path: Path, output: str) -> Sheet:
    """Read a table. The name of its output tells the header from a title or a row of units."""
    rows, separator = read_rows(path)
    with_numbers = [row for row in rows[-200:] if row.numbers]
    if not with_numbers:
        raise InputError(
            f"{path} has no rows of numbers. Expected a row of column names, then a row a run, "
            "with commas, semicolons, tabs or blanks between the cells."
        )
    width = median_high(row.filled for row in with_numbers)
    numbers = median_high(row.numbers for row in with_numbers)
    if width == 1:
        raise InputError(
            f"{path} has one column. Put the inputs and the output side by side in one table, "
            "with commas, semicolons, tabs or blanks between them."
        )
    first_run = next((i for i, row in enumerate(rows) if _is_run(row, numbers, output)), len(rows))
    wide = [row for row in rows[: first_run + 1] if 2 * row.filled > width] or rows[:1]
    above = [row for row in wide if row not in rows[first_run:][:1]]
    above = [_as_names(row, output, width, separator) for row in above]
    if header := _header(path, above, output, width):
        names, start = header.cells, header.number + 1
    elif output.isdecimal():
        names, start = [str(i + 1) for i in range(len(rows[first_run].cells))], wide[0].number
    else:
        raise InputError(
            f"{path} has no row of column names above its numbers, which start in row "
            f"{wide[0].number}. Add one, or give the output as a column's number, from 1."
        )
    runs, notes = _runs([row for row in rows if row.number >= start], header)
    if (header or wide[0]).number > rows[0].number:
        notes.insert(0, f"The table starts in row {(header or wide[0]).number}.")
    if not runs:
        raise InputError(f"{path} has no runs below its column names.")
    if header and _have_row_names(runs, header):
        runs = [row._replace(cells=row.cells[1:]) for row in runs]
        notes.append("The first cell of each row is taken for a row name, as R writes them.")
    columns = _columns(path, runs, names, separator)
    names = [" ".join(name.split()) or f"(column {i})" for i, name in enumerate(names, 1)]
    return Sheet(str(path), names, columns, [row.number for row in runs], separator, notes)


def _is_run(row: Row, numbers: int, output: str) -> bool:
    return row.numbers >= numbers and not (_COMMENT.match(row.cells[0]) or _is_header(row, output))


def _is_header(row: Row, output: str) -> bool:
    """Whether a row of numbers is a header all the same, as pandas writes for unnamed columns."""
    cells = list(filter(None, row.cells))
    counts_up = len(cells) > 1 and cells == [str(i) for i in range(len(cells))]
    return counts_up or (not is_number(output) and bool(matches(output, cells)))


def _header(path: Path, rows: list[Row], output: str, width: int) -> Row | None:
    if naming := [row for row in rows if matches(output, row.cells)]:
        fullest = min(max(row.filled for row in naming), width)
        naming = [row for row in naming if row.filled >= fullest]
        # A title between blanks can be as long as it likes.
        naming = [row for row in naming if row.filled == width] or naming
        if len({tuple(matches(output, row.cells)) for row in naming}) > 1:
            raise InputError(
                f"In {path}, rows {naming[0].number} and {naming[-1].number} have {output!r} in "
                "different columns. Keep one row of column names."
            )
        return naming[-1]
    wordy = [row for row in rows if 2 * row.numbers < row.filled or _is_header(row, output)]
    if output.isdecimal() and all(row.filled != width for row in wordy):
        return None
    return min(wordy, key=lambda row: abs(row.filled - width), default=None)


def _as_names(row: Row, output: str, width: int, separator: str) -> Row:
    """NumPy puts a # before the header. COMSOL puts a %, and has blanks within its names."""
    first, *rest = cells = row.cells
    if first in ("#", "%") and row.filled > width:
        cells = rest
    elif not (_COMMENT.match(output) and matches(output, [first])):  # as in "% yield"
        cells = [re.sub(r"^[#%] +", "", first), *rest]
    if separator == BLANKS and len(cells) > width and row.line.split() == row.cells:
        line = re.sub(r"^\s*[#%]\s", "", row.line)
        cells = next((n for form in _NAMES if len(n := form.findall(line)) == width), cells)
    return row._replace(cells=cells)


def _have_row_names(runs: list[Row], header: Row) -> bool:
    """R gives their column no name. Without its quotes, any column might be the unnamed one."""
    return (
        all(row.line.startswith('"') for row in (header, *runs))
        and all(len(row.cells) == len(header.cells) + 1 for row in runs)
        and any(row.cells[-1] for row in runs)
        and len({row.cells[0] for row in runs}) == len(runs)
    )


def _runs(rows: list[Row], header: Row | None) -> tuple[list[Row], list[str]]:
    """The rows without comments, units and repeats of the header, and notes that say so."""
    names = header.cells if header else None
    runs = [row for row in rows if row.cells != names and not _COMMENT.match(row.cells[0])]
    notes = []
    if skipped := len(rows) - len(runs):
        notes.append(f"Skipped as comments or repeats of the header: {counted(skipped, 'row')}.")
    if header and runs and _holds_units(runs[0]):
        notes.append(f"Row {runs.pop(0).number} has no numbers, and is taken for units.")
    return runs, notes


def _holds_units(row: Row) -> bool:
    return not row.numbers and not any(map(_FAILED_VALUE.fullmatch, row.cells))


def _columns(path: Path, runs: list[Row], names: list[str], separator: str) -> list[Sequence[str]]:
    width = len(names)
    columns = list(zip(*((row.cells + [""] * width)[:width] for row in runs), strict=True))
    # A row may stop short of the notes at its end, but short of a number its cells may have moved.
    least = max((i + 1 for i in range(width) if any(map(is_number, columns[i]))), default=0)
    for row in runs:
        if any(row.cells[width:]) or len(row.cells) < (width if separator == BLANKS else least):
            raise InputError(
                f"In {path}, row {row.number} has {counted(len(row.cells), 'cell')} between its "
                f"{SEPARATORS[separator]}, but the table has {counted(width, 'column')}. "
                f"{_advice(len(row.cells), names, separator)}"
            )
    return list(columns)


def _advice(cells: int, names: list[str], separator: str) -> str:
    if separator == BLANKS:
        return (
            "Between blanks, no cell can be empty, every column needs a name (R's row names need "
            "a name or their quotes), and names with a blank need quotes."
        )
    if cells < len(names):
        return f"It stops before column {names[cells]!r}. Complete the row or delete it."
    commas = " Numbers with decimal commas need semicolons between them." * (separator == ",")
    return f"Give every column a name, or delete the extra cells.{commas}"
