"""Which columns are inputs. Two signs that agree leave a column out; one sign is a doubt."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from pytest_vlse.arrays import Array
from pytest_vlse.errors import first_few
from pytest_vlse.tables.numbers import Values, is_number
from pytest_vlse.tables.sheet import loosely, without_unit

_RUN = "run|case|sample|trial|row|file|job|sim|simulation|experiment|design|point|eval|member|iter"
_NUMBERING = "id|no|nr|num|number|index|idx|name|label"
_LABEL = re.compile(rf"({_RUN}|iteration|reali[sz]ation|obs|dp)+(({_NUMBERING}|order)s?)?")
_MAYBE_LABEL = re.compile(rf"{_NUMBERING}|(unnamed|column)?\d*")
_REPORT = re.compile(r"status|feasib|converged|succe|valid$|failed|exitcode|elapsed|(cpu|run)time")
_DATE = re.compile(r"\d+([-/.])\w+\1\d+")
# A number with a unit, such as 12%, $3 or 1.5 m2. A column of these is an input to be corrected.
_QUANTITY = re.compile(r"[^\w#]?\s?\d+(,\d+)*(\.\d+)?(e[-+]?\d+)?\s?([^\d\s]+\d?)?", re.IGNORECASE)


class Verdict(NamedTuple):
    reason: str = ""  # why the column is not an input; empty for an input
    is_doubt: bool = False


COUNTS = Verdict("counts up like a run number", True)


def are_words(cells: Sequence[str]) -> bool:
    return not any(map(is_number, cells)) and not all(map(_QUANTITY.fullmatch, filter(None, cells)))


def judge_alone(name: str, cells: Sequence[str], values: Array) -> Verdict:
    """What a column's own name and cells say about it."""
    # A unit in brackets stays in the key, so that a quantity is never taken for a label.
    key = re.sub(r"[\W_]", "", re.sub(r"(?<=.)[(\[].*", "unit", name.lower()))
    is_label = bool(_LABEL.fullmatch(key))
    may_be_label = bool(
        is_label or _MAYBE_LABEL.fullmatch(key) or re.search("[ _.]id$|I[dD]$", name)
    )
    if all(cell == cells[0] for cell in cells) or np.ptp(values / 2) <= 1e-14 * abs(values[0]):
        return Verdict("constant" if cells[0] else "empty")
    if key in ("date", "rundate", "datetime", "timestamp") or all(map(_DATE.match, cells)):
        return Verdict("date")
    if np.isnan(values).mean() > 0.5:
        words = Counter(filter(None, cells))
        is_text = is_label or are_words(cells)
        if is_text and max(words.values()) == 1:
            return Verdict("text")
        is_tidy = "" not in cells and len(set(map(loosely, words))) == len(words)
        if may_be_label or not (is_text and is_tidy) or min(words.values()) == 1:
            return Verdict(
                f"neither numbers nor clear categories: {first_few(map(repr, words))}", True
            )
    elif not key.endswith("unit") and 2 * len(set(cells[:1000])) > len(cells[:1000]):
        if is_label and all(re.fullmatch(r"0\.[1-9]\d*", cell) for cell in cells):
            serials = np.array([float(cell[2:]) for cell in cells])  # optiSLang's 0.9, 0.10
            values = serials if _counts(serials) else values
        if not (values % 1 > 0).any():
            if is_label or (may_be_label and _counts(values) and values.min() < 2):
                return Verdict("run number")
            if _counts(values):
                return COUNTS
            is_label = may_be_label and not key.isdigit()
    if is_label or _REPORT.search(key):
        return Verdict("named like a run's label or status", True)
    return Verdict()


def _counts(values: Array) -> bool:
    """Whether whole numbers mostly rise by one, or are 1 to n in any order."""
    is_shuffled = len(values) >= 8 and values.min() < 2 and (np.diff(np.sort(values)) == 1).all()
    return bool(np.mean(np.diff(values) == 1) > 0.5 or is_shuffled)


def other_outputs(names: list[str], values: Values, outputs: list[int]) -> dict[int, Verdict]:
    """The columns that look like outputs, which would flatter any emulator as inputs."""
    stems = {c: re.sub(r"^(log|ln|sqrt)|[\W\d]", "", without_unit(names[c])) for c in values}
    is_telling = len(set(stems.values())) > 1  # unlike P1, P2, P3
    ranks = {c: np.searchsorted(np.sort(own), own) / len(own) for c, own in values.items()}
    found: dict[int, Verdict] = {}
    inputs: list[Array] = []
    is_past_inputs = False
    # A table that starts with its outputs is read from its other end.
    for column in sorted(values, reverse=min(values) in outputs):
        if column in outputs:
            is_past_inputs = bool(inputs)
            continue
        is_predicted = bool(inputs) and _is_predicted(ranks[column], np.column_stack(inputs))
        if is_telling and any(stems[column] == stems[output] for output in outputs):
            reason = "another output" if is_predicted else "named like the output"
            found[column] = Verdict(reason, not is_predicted)
        elif is_predicted:
            found[column] = Verdict("well predicted by other columns, like an output", True)
        elif inputs and any(_is_copy(ranks[column], ranks[output]) for output in outputs):
            found[column] = Verdict("in the same order as the output", True)
        elif is_past_inputs or (inputs and found):
            found[column] = Verdict("placed among the outputs", True)
        else:
            inputs.append(ranks[column])
    return found


def _is_copy(ranks: Array, other: Array) -> bool:
    return len(set(ranks)) >= 12 and bool(min(np.ptp(ranks - other), np.ptp(ranks + other)) < 0.05)


def _is_predicted(y: Array, x: Array) -> bool:
    """Whether a polynomial in x explains half of y, and far more than it could by chance."""
    (n, d), bases = x.shape, [x, np.hstack([x, x**2]), np.hstack([x, x**2, x**3])]
    if len(np.unique(y)) < 8 or d > 100:  # A factorial design's columns follow from one another.
        return False
    if d <= 10:
        bases.append(np.hstack([bases[1], *(x[:, :i] * x[:, [i]] for i in range(d))]))
    for basis in (basis for basis in bases if basis.shape[1] < n - 3):
        centred = basis - basis.mean(axis=0)
        weights, _, terms, _ = np.linalg.lstsq(centred, y, rcond=None)
        left, free = max(np.var(y - centred @ weights) / y.var(), 1e-12), n - terms - 1
        chance = fdtrc(terms, free, (1 / left - 1) * free / max(terms, 1))
        if left * (n - 1) / free < 0.5 and chance < 2e-4:
            return True
    return False
