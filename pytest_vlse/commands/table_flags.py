"""The flags that say how to read a table."""

from argparse import ArgumentParser, Namespace
from typing import Any

from pytest_vlse.tables.reading import Reading


def declare(parser: ArgumentParser) -> None:
    option = parser.add_argument_group("reading the table").add_argument
    columns: dict[str, Any] = {"action": "extend", "nargs": "+", "metavar": "COLUMN"}
    rows: dict[str, Any] = columns | {"metavar": "ROW", "default": []}
    option("--inputs", **columns, help="default: all but constants, run numbers and labels")
    option("--ignore", **columns, default=[], help="columns to leave out, such as other outputs")
    option("--skip-rows", **rows, help="rows to leave out, as a spreadsheet numbers them")
    option("--skip-failed", action="store_true", help="leave out runs that seem to have failed")
    option("--keep-suspects", action="store_true", help="use rows that look failed or summed up")
    option("--decimal", metavar="MARK", help=". or , where the cells leave it open")
    option("--encoding", help="of text that is not UTF-8, UTF-16 or Windows-1252")
    option("--sheet", metavar="NAME", help="in a workbook that has several")
    parser.set_defaults(as_flags=True)


def reading(arguments: Namespace) -> Reading:
    return Reading(*(getattr(arguments, option) for option in Reading._fields))
