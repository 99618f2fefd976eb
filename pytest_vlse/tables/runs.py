"""A sheet's runs as numbers: those to learn from, or new ones to predict."""

import re
from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter

import numpy as np

from pytest_vlse.arrays import Array
from pytest_vlse.errors import InputError, counted, first_few
from pytest_vlse.tables.columns import COUNTS, Verdict, are_words, judge_alone, other_outputs
from pytest_vlse.tables.numbers import read_numbers
from pytest_vlse.tables.reading import Reading
from pytest_vlse.tables.rows import Doubt, bad_cells, by_reason, doubtful_rows, summaries
from pytest_vlse.tables.sheet import Sheet, shown


class Runs:
    """The usable rows and the inputs among a sheet's columns, by position, with their `values`."""

    def __init__(self, sheet: Sheet, outputs: Sequence[str], reading: Reading) -> None:
        self.sheet, self.reading = sheet, reading
        self.outputs, self.ignored = sheet.find_all(outputs), sheet.find_all(reading.ignore)
        named = [] if reading.inputs is None else sheet.find_all(reading.inputs)
        if twice := set(self.outputs) & {*self.ignored, *named}:
            raise InputError(f"{sheet.names[min(twice)]!r} is the output: do not list it again.")
        others = [c for c in range(len(sheet.names)) if c not in (*self.outputs, *named)]
        given = others if reading.inputs is None else named
        self.verdicts = {column: Verdict() for column in given if column not in self.ignored}
        self.values = read_numbers(sheet, [*self.verdicts, *self.outputs], reading)
        self.categories: dict[str, tuple[str, ...]] = {}
        self.doubts, self.skipped = doubtful_rows(sheet, self.values, self.outputs, others, reading)
        if len(self.rows) > 1:
            self._judge(choose_inputs=not named)
        if lines := self._refusal():
            raise InputError("\n".join([f"{sheet.origin} cannot be used as it stands:", *lines]))
        if len(self.rows) < 2 or not self.inputs:
            lack = "at least two runs" if len(self.rows) < 2 else "an input beside the output"
            raise InputError(" ".join([f"{sheet.origin} needs {lack}.", *self.notes()]))

    @property
    def rows(self) -> list[int]:
        return sorted(set(range(len(self.sheet.rows))).difference(self.doubts, self.skipped))

    @property
    def inputs(self) -> list[int]:
        return [column for column, verdict in self.verdicts.items() if not verdict.reason]

    def left_out(self) -> dict[str, str]:
        reasons = ((self.sheet.names[c], verdict.reason) for c, verdict in self.verdicts.items())
        return {n: why for n, why in reasons if why and (why, n[:8]) != ("empty", "(column ")}

    def notes(self) -> Iterator[str]:
        yield from self.sheet.notes
        if unused := self.left_out() | {self.sheet.names[c]: "ignored" for c in self.ignored}:
            reasons = [f"{shown(name)} ({why})" for name, why in unused.items()]
            yield f"Left out: {first_few(reasons, 30)}."
        if self.skipped:
            which = "; ".join(by_reason(self.sheet, self.skipped))
            yield f"Skipped {counted(len(self.skipped), 'run')}: {which}."
        for name, words in self.categories.items():
            codes = (f"{shown(word)} = {code}" for code, word in enumerate(words))
            yield f"Categories of {shown(name)}: {first_few(codes, 30)}."

    def _judge(self, *, choose_inputs: bool) -> None:
        sheet, values, verdicts, rows = self.sheet, self.values, self.verdicts, self.rows
        if all(np.ptp(values[output][rows] / 2) == 0 for output in self.outputs):
            raise InputError(f"In {sheet.origin}, every run has the same output. Choose another.")
        for column in verdicts:
            name, cells = sheet.names[column], itemgetter(*rows)(sheet.columns[column])
            if choose_inputs:
                verdicts[column] = judge_alone(name, cells, values[column][rows])
            if not verdicts[column].reason and are_words(cells):
                self.categories[name] = tuple(sorted(set(cells) - {""}))
                values[column] = _coded(sheet.columns[column], self.categories[name])
        if not self.inputs:  # Where nothing else varies, 1, 2, 3 are the steps of a sweep.
            verdicts |= {c: Verdict() for c in verdicts if verdicts[c] == COUNTS}
        self.doubts |= bad_cells(sheet, {c: values[c] for c in self.inputs}, rows)
        used = {column: values[column] for column in (*self.inputs, *self.outputs)}
        if not self.reading.keep_suspects:
            self.doubts |= summaries(sheet, used, self.rows)
        if choose_inputs and (rows := self.rows):
            # Not at even steps, which would meet a grid at one level.
            rows = np.random.default_rng(0).permutation(rows)[:500].tolist()
            sample = {column: own[rows] for column, own in used.items()}
            verdicts |= other_outputs(sheet.names, sample, self.outputs)

    def _refusal(self) -> list[str]:
        """Every doubt, then the options that settle them either way."""
        names, spell = self.sheet.names, self.reading.spell
        columns = [column for column, verdict in self.verdicts.items() if verdict.is_doubt]
        lines = [f"  column {shown(names[c])}: {self.verdicts[c].reason}" for c in columns]
        lines += [f"  {line}" for line in by_reason(self.sheet, self.doubts)]
        leave: dict[str, object] = {}
        use: dict[str, object] = {}
        if columns:
            leave["ignore"] = [names[column] for column in (*self.ignored, *columns)]
            use["inputs"] = [names[column] for column in sorted([*self.inputs, *columns])]
        if any(doubt.has_failed for doubt in self.doubts.values()):
            leave["skip_failed"] = True
        if any(doubt.is_usable for doubt in self.doubts.values()):
            use["keep_suspects"] = True
        rows = [row for row, doubt in self.doubts.items() if not doubt.has_failed]
        if 0 < len(rows) <= 100:
            rows += self.sheet.locate(self.reading.skip_rows)
            leave["skip_rows"] = [self.sheet.rows[row] for row in sorted(rows)]
        lines += _marks_hint(lines, self.reading)
        remedies = {"To leave them out": leave, "To use them": use}
        return lines + [
            f"{how}: {spell(**options)}" for how, options in remedies.items() if options
        ]


def new_inputs(
    sheet: Sheet, names: Sequence[str], categories: Mapping[str, Sequence[str]], reading: Reading
) -> Array:
    """The named columns of every row, with words coded as in `categories`."""
    columns = {name: sheet.find(name) for name in names}
    if len(set(columns.values())) < len(names):  # as where t and T both find T
        raise InputError(f"{sheet.origin} needs a column for each of {first_few(names, 30)}.")
    values = read_numbers(sheet, list(columns.values()), reading)
    for name, words in categories.items():
        values[columns[name]] = _coded(sheet.columns[columns[name]], words)
    faults = bad_cells(sheet, values, range(len(sheet.rows)))
    if faults := faults | {row: Doubt(why) for row, why in sheet.ragged.items()}:
        known = (f"The categories of {n} are {first_few(w, 30)}." for n, w in categories.items())
        lines = [f"Correct these rows of {sheet.origin}:", *by_reason(sheet, faults)]
        raise InputError("\n  ".join([*lines, *_marks_hint(lines, reading), *known]))
    return np.column_stack([values[column] for column in columns.values()])


def _marks_hint(lines: Sequence[str], reading: Reading) -> list[str]:
    """Advice, if a refused cell that these lines quote may be a number in another convention."""
    if re.search(r"'-?\d+([.,' ]|\\xa0)\d[^'a-z]*'(?!, like)", " ".join(lines)):
        return [f"Use one decimal mark. Thousands separators need {reading.marks()}"]
    return []


def _coded(cells: Sequence[str], words: Sequence[str]) -> Array:
    codes = {word: float(code) for code, word in enumerate(words)}
    return np.array([codes.get(cell, np.nan) for cell in cells])
