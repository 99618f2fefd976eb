"""What the gate found. `gate.json` is this, written out."""

from typing import Literal

from msgspec import Struct

from pytest_vlse.results.run import Rules

Kind = Literal["suite", "function", "size", "cell", "case"]
Finding = Literal["regressed", "improved", "unchanged"]


class Group(Struct, frozen=True):
    """One method's gated score over some cases, against its baseline."""

    method: str
    metric: str
    kind: Kind
    name: str
    finding: Finding
    cases: int
    before: float  # medians
    after: float
    ratio: float  # the geometric mean of how many times worse a case became
    srr_before: float  # head to head: 3 and 3 is no change, 4 and 1 a clear loss
    srr_after: float
    p: float | None  # of the change that `ratio` shows; None for a single case
    worst_test: str


class RivalShift(Struct, frozen=True):
    """A method's mean SRR on RMSPE among the same rivals, with its old and new results."""

    method: str
    rivals: tuple[str, ...]
    before: float
    after: float


class Verdict(Struct, frozen=True):
    passed: bool
    compared: int
    total: int
    stale: int  # baseline cases with no counterpart now
    unmatched: int  # cases on one side only, which a partial gate would leave out
    flaws: list[str]  # of the run itself: saving cannot accept these
    problems: list[str]  # why cases could not be compared
    notes: list[str]
    groups: list[Group]
    rivals: list[RivalShift]
    changed_versions: dict[str, tuple[str, str]]
    rules: Rules

    def found(self, finding: Finding) -> list[Group]:
        return [group for group in self.groups if group.finding == finding]
