"""A run: what was planned, what came of it, and the records that follow from the two."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from msgspec import structs

from pytest_vlse.errors import InputError, counted, first_few
from pytest_vlse.results.provenance import Provenance
from pytest_vlse.results.record import Cell, Key, Policy, Record, Status, Stored

_NOT_RUN = "did not run"


class Request(Stored, frozen=True):
    """The options that decide which cases exist and what their data are."""

    seed: int = 0
    functions: tuple[str, ...] | None = None
    sizes: tuple[str, ...] | None = None
    replicates: int | None = None
    shard: tuple[int, int] | None = None
    reference: str | None = None

    def flags(self) -> list[str]:
        values = {
            "seed": self.seed,
            "functions": self.functions and ",".join(self.functions),
            "sizes": self.sizes and ",".join(self.sizes),
            "replicates": self.replicates,
            "shard": self.shard and "{}/{}".format(*self.shard),
            "reference": self.reference,
        }
        return [f"--vlse-{name}={value}" for name, value in values.items() if value]


class Rules(Stored, frozen=True):
    """The project's settings for the gate."""

    alpha: float = 0.01
    tolerance: float = 0.02
    max_ratio: float = 100.0


def parse_rules(given: Mapping[str, str | None], spelling: str, base: Rules | None = None) -> Rules:
    """Change `base` by the settings given as text; `spelling` names them for the user."""
    allowed: dict[str, tuple[Callable[[float], bool], str]] = {
        "alpha": (lambda value: 0 < value < 1, "between 0 and 1, such as 0.01"),
        "tolerance": (lambda value: 0 <= value < 1, "from 0 to below 1, such as 0.02 for 2%"),
        "max_ratio": (lambda value: 1 < value < 1e200, "above 1, such as 100"),
    }
    changes = {}
    for name, (is_allowed, wording) in allowed.items():
        if text := given[name]:
            try:
                changes[name] = float(text)
            except ValueError:
                changes[name] = math.nan
            if not is_allowed(changes[name]):
                raise InputError(f"{spelling.format(name)} takes a number {wording}; got {text!r}.")
    return structs.replace(base or Rules(), **changes)


class Header(Stored, frozen=True, tag="header"):
    """Opens a journal, and each resumption of it."""

    format: str
    version: int
    provenance: Provenance
    request: Request
    rules: Rules
    merged_from: tuple[Provenance, ...] = ()


class Task(Stored, frozen=True):
    """One pytest item that is expected to give records."""

    id: str  # a digest of the owner and the case
    owner: str  # the test without its case, or the rival
    test: str  # pytest's node id
    method: str  # the default name of its record
    cell: Cell
    replicate: int
    size: str
    policy: Policy = Policy()
    rival: bool = False

    def record(self, method: str, **fields: object) -> Record:
        return Record(
            method,
            self.cell,
            self.replicate,
            self.size,
            policy=self.policy,
            rival=self.rival,
            test=self.test,
            **fields,  # type: ignore[arg-type]
        )


class FunctionFacts(Stored, frozen=True):
    function: str
    d: int
    traits: tuple[str, ...]
    source: str
    stored: bool = False  # a table of runs, not a formula
    notes: tuple[str, ...] = ()  # what reading the table left out or coded


class Plan(Stored, frozen=True, tag="plan"):
    """What collection found."""

    tasks: tuple[Task, ...]
    functions: tuple[FunctionFacts, ...]
    versions: dict[str, str]
    study: str  # a digest of every declared case and of the selection, the same in all shards
    files: tuple[str, ...] = ()  # the test files that were collected
    by_file: bool = False  # whether the command named test files
    selection: tuple[str, ...] = ()  # the options that left tests or cases out
    collection_errors: tuple[str, ...] = ()
    borrowed: tuple[Record, ...] = ()  # a reference's records of the planned cases


class Outcome(Stored, frozen=True, tag="outcome"):
    """How a task ended. A later outcome of the same task replaces an earlier one."""

    task: str
    status: Status
    records: tuple[Record, ...] = ()
    error: str = ""


@dataclass
class Run:
    header: Header
    plan: Plan
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    resumptions: list[Provenance] = field(default_factory=list)

    @property
    def finished(self) -> bool:
        """Whether every planned task was tried."""
        return all(task.id in self.outcomes for task in self.plan.tasks)

    def passed_tasks(self) -> set[str]:
        return {task for task, outcome in self.outcomes.items() if outcome.status == "ok"}

    def records(self) -> list[Record]:
        """Every record, sorted, with a row for each that an unsuccessful task did not give."""
        names: defaultdict[object, set[str]] = defaultdict(set)
        records: list[Record] = []
        unsuccessful = []
        for task in self.plan.tasks:
            outcome = self.outcomes.get(task.id) or Outcome(task.id, "skipped", error=_NOT_RUN)
            records += outcome.records
            for record in outcome.records:
                names[task.owner].add(record.method)
                names[task.owner, task.cell].add(record.method)
            if outcome.status != "ok":
                unsuccessful.append((task, outcome))
        for task, outcome in unsuccessful:
            expected = names[task.owner, task.cell] or names[task.owner] or {task.method}
            records += (
                task.record(name, status=outcome.status, error=outcome.error)
                for name in expected - {record.method for record in outcome.records}
            )
        unlike = self.unlike_the_reference()
        records += (record for record in self.plan.borrowed if record.cell not in unlike)
        return sorted(records, key=lambda record: (record.key, record.test))

    def unlike_the_reference(self) -> set[Cell]:
        """The cells whose borrowed records go unused, because their data are not this run's."""
        theirs = {(record.cell, record.replicate): record.data for record in self.plan.borrowed}
        return {
            record.cell
            for outcome in (self.outcomes.values() if theirs else ())
            for record in outcome.records
            if (data := theirs.get((record.cell, record.replicate)))
            and record.data
            and not data.matches(record.data)
        }

    def contradictions(self) -> list[str]:
        """What is wrong between tests that each passed."""
        found = _conflicts(self.records())
        if unlike := self.unlike_the_reference():
            functions = first_few(sorted({cell.function for cell in unlike}))
            found.append(
                f"The data of {functions} differ from the reference's, so its records were not "
                "used there. Use the root seed and the functions that it was made with."
            )
        return found

    def flaws(self, *, excuse_skips: bool = False) -> list[str]:
        """Why these results can be neither saved nor passed by the gate; empty if they can."""
        flaws = self.contradictions()
        if self.plan.collection_errors:
            flaws.append(f"Collection failed for {first_few(self.plan.collection_errors)}.")
        names = defaultdict(list)
        for record in self.records():
            names[_NOT_RUN if record.error == _NOT_RUN else record.status].append(record.name)
        for what in ("failed", "crashed", _NOT_RUN, *["skipped"] * (not excuse_skips)):
            if names[what]:
                flaws.append(
                    f"{counted(len(names[what]), 'case')} {what}: {first_few(names[what])}."
                )
        return flaws


def _conflicts(records: list[Record]) -> list[str]:
    """Keys that were recorded twice, and cases that had two different data sets."""
    by_key: dict[Key, Record] = {}
    by_case: dict[tuple[Cell, int], Record] = {}
    duplicates, mismatches = [], []
    for record in records:
        if (first := by_key.setdefault(record.key, record)) is not record:
            duplicates.append((first, record))
        if record.data:
            first = by_case.setdefault((record.cell, record.replicate), record)
            if first.data and not first.data.matches(record.data):
                mismatches.append((first, record))
    found = []
    for first, second in duplicates[:1]:
        found.append(
            f"Duplicate record of {first.name}, from {first.test} and from {second.test} "
            f"({counted(len(duplicates), 'duplicate')} in all). Rename one test, or pass name=."
        )
    for first, second in mismatches[:1]:
        found.append(
            f"{first.test} and {second.test} saw different data for {first.case_name} "
            f"({counted(len(mismatches), 'case')} in all). Give different functions and designs "
            "different names, and let a design take all its randomness from its rng."
        )
    return found
