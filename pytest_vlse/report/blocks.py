"""A report as a list of blocks, and its rendering as plain text or Markdown."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1  # these come first and align left; numbers align right


@dataclass(frozen=True)
class Command:
    purpose: str
    line: str


Block = Heading | Table | Command | str


def number(value: float | None, spec: str = ".3g") -> str:
    return "-" if value is None or math.isnan(value) else format(value, spec)


def as_text(blocks: Iterable[Block]) -> str:
    parts = []
    for block in blocks:
        match block:
            case Heading(text):
                parts.append(f"\n{text}")
            case Table():
                rows = [block.header, *block.rows]
                lines = ("  " + "  ".join(row).rstrip() for row in _padded(rows, block))
                parts.append("\n" + "\n".join(lines) + "\n")
            case Command(purpose, line):
                parts.append(f"{purpose}:\n  {line}")
            case str():
                parts.append(block)
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(parts)).strip("\n")
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text)  # no escapes reach the terminal


def as_markdown(blocks: Iterable[Block]) -> str:
    parts = []
    for block in blocks:
        match block:
            case Heading(text):
                parts.append(f"### {_escaped(text)}")
            case Table():
                header, *rows = ([_escaped(c) for c in row] for row in (block.header, *block.rows))
                rule = [":--" if i < block.text_columns else "--:" for i in range(len(header))]
                parts.append("\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows)))
            case Command(purpose, line):
                indented = line.replace("\n", "\n    ")
                parts.append(f"{_escaped(purpose)}:\n\n    {indented}")
            case str():
                parts.append(re.sub(r"^(\d*)([-+=.)] )", r"\1\\\2", _escaped(block)))
    return "\n\n".join(parts) + "\n"


def _padded(rows: list[Sequence[str]], table: Table) -> list[list[str]]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        [
            cell.ljust(width) if index < table.text_columns else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        for row in rows
    ]


def _escaped(text: str) -> str:
    """An underscore inside a word is not markup, and stays as it is."""
    line = " ".join(text.split()).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[\\`*\[\]|#~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", line)
