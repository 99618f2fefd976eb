"""Which columns are inputs. Two signs that agree leave a column out; one sign is a doubt."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from pytest_vlse.arrays import Array
from pytest_vlse.errors import first_few
from pytest_vlse.tables.numbers import is_number
from pytest_vlse.tables.sheet import loosely, shown, without_unit

_NUMBERING = r"(id|no|nr|num|number|index|idx|order|name|label)s?"
_RUN = r"run|case|sample|trial|row|file|job|sim|simulation|experiment|design|point|eval|member"
_LABEL = re.compile(rf"({_RUN}|iter|iteration|reali[sz]ation|obs|dp)+({_NUMBERING})?")
_MAYBE_LABEL = re.compile(r"id|no|nr|num|number|index|idx|name|label|.*id|(unnamed|column)?\d*")
_DATE = re.compile(r"(run)?(date|datetime|timestamp)")
_ABOUT_THE_RUN = re.compile(
    r"status|feasib|converged|succe|valid$|failed|exitcode|elapsed|(cpu|wall|run)time"
)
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
    distinct = set(cells)
    if len(distinct) == 1 or np.ptp(values / 2) <= 1e-14 * abs(values[0]):
        return Verdict("constant" if any(distinct) else "empty")
    if _DATE.fullmatch(key) or all(re.match(r"\d+([-/.])\w+\1\d+", cell) for cell in cells):
        return Verdict("date")
    is_label, may_be_label = _LABEL.fullmatch(key), _MAYBE_LABEL.fullmatch(key)
    is_varied = 2 * len(distinct) > len(cells)
    if np.isnan(values).mean() > 0.5 and (is_label or may_be_label or are_words(cells)):
        are_serials = len({re.sub(r"\d", "", cell) for cell in distinct}) == 1
        is_sparse = 2 * cells.count("") > len(cells)
        if len(distinct) == len(cells) or is_sparse or (are_serials and may_be_label):
            return Verdict("text")
        spellings = {loosely(word) for word in distinct}
        if is_label or len(spellings) < len(distinct) or 1 in Counter(cells).values():
            return Verdict(
                f"words that may not be categories: {first_few(map(shown, sorted(distinct)))}", True
            )
    elif is_label or may_be_label or not key.endswith("unit"):
        is_whole = is_varied and not (values % 1 > 0).any()
        if is_label and not is_whole:  # optiSLang counts 0.1, ..., 0.9, 0.10
            values = np.array(
                [float(c[2:]) if re.fullmatch(r"0\.\d+", c) else np.nan for c in cells]
            )
        counts = is_varied and _counts(values)
        if (is_label and is_whole) or (
            counts and (is_label or (may_be_label and values.min() < 2))
        ):
            return Verdict("run number")
        if counts:
            return COUNTS
        if is_label or (is_whole and may_be_label and not key.isdigit()):
            return Verdict("named like a run's label", True)
    if _ABOUT_THE_RUN.search(key):
        return Verdict("named like a report on the run", True)
    return Verdict()


def _counts(values: Array) -> bool:
    """Whether whole numbers mostly rise by one, or are 1 to n in any order."""
    steps = np.diff(values)[np.diff(values) != 0]
    is_shuffled = len(values) >= 8 and values.min() < 2 and (np.diff(np.sort(values)) == 1).all()
    return not (values % 1).any() and bool(np.mean(steps == 1) > 0.6 or is_shuffled)


def other_outputs(
    names: list[str], values: dict[int, Array], outputs: list[int]
) -> dict[int, Verdict]:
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
