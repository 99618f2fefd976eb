"""A table's cells as text, under the names of their columns."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

import pandas as pd

from pytest_vlse.errors import InputError, first_few

MOST_ROWS = 100_000
MOST_COLUMNS = 1_000
MOST_CELLS = 1_000_000


@dataclass(frozen=True)
class Sheet:
    origin: str  # what messages call the table
    names: list[str]
    columns: list[Sequence[str]]
    rows: Sequence[object]  # what messages call each row
    separator: str = ""
    notes: list[str] = field(default_factory=list)  # what was skipped

    def find(self, name: str) -> int:
        """The position of the one column that goes by this name."""
        found = matches(name, self.names)
        if len(found) > 1:
            places = first_few(f"{self.names[index]!r} (column {index + 1})" for index in found)
            raise InputError(
                f"In {self.origin}, {name!r} could be any of {places}. "
                "Give the columns different names."
            )
        if not found:
            by_key = {_loosely(known): known for known in self.names}
            nearest = get_close_matches(_loosely(name), by_key, n=1)
            suggestion = f" Did you mean {by_key[nearest[0]]!r}?" if nearest else ""
            raise InputError(
                f"{self.origin} has no column {name!r}.{suggestion} "
                f"Its columns are: {first_few(map(shown, self.names), 30)}."
            )
        return found[0]

    def place(self, row: int, column: int) -> str:
        return f"row {self.rows[row]}, column {shown(self.names[column])}"


def from_frame(frame: pd.DataFrame, decimal: str | None) -> Sheet:
    """Floats are written in full, so they read back exactly."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"The table must be a pandas DataFrame; got {type(frame).__name__}.")
    check_size("The DataFrame", *frame.shape)

    def written(cell: object) -> str:
        is_float = isinstance(cell, float)
        return str(cell).replace(".", ",") if is_float and decimal == "," else str(cell).strip()

    cells = frame.astype(object).where(frame.notna(), "").to_numpy().T
    columns: list[Sequence[str]] = [list(map(written, column)) for column in cells]
    return Sheet("the DataFrame", list(map(str, frame.columns)), columns, list(frame.index))


def check_size(origin: str, rows: int, columns: int) -> None:
    if rows > MOST_ROWS or columns > MOST_COLUMNS or rows * columns > MOST_CELLS:
        raise InputError(
            f"{origin} has {rows:,} rows and {columns:,} columns; the limits are {MOST_ROWS:,} "
            f"rows, {MOST_COLUMNS:,} columns and {MOST_CELLS:,} cells. Use a part of it, or "
            "give vlse.Dataset arrays."
        )


def matches(name: str, names: Sequence[str]) -> list[int]:
    """Where `name` is among `names`: exactly, else loosely, else without a unit in brackets."""
    spellings: list[Callable[[str], str]] = [str, _loosely, _without_unit]
    for wanted, spell in zip((name, _loosely(name), _loosely(name)), spellings, strict=True):
        if wanted and (found := [i for i, known in enumerate(names) if spell(known) == wanted]):
            return found
    return []


def shown(text: str) -> str:
    """A cell or a name as a message shows it: short, and with no control characters."""
    short = text if len(text) <= 40 else f"{text[:37]}..."
    return short if short.isprintable() else repr(short)


def _loosely(name: str) -> str:
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())


def _without_unit(name: str) -> str:
    return re.split(r"[(\[]", _loosely(name), maxsplit=1)[0]
