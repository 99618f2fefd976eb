"""The baseline file: sorted JSON with one case a line, and nothing that varies between runs."""

import gzip
import hashlib
import json
import math
import re
import tempfile
import zlib
from pathlib import Path
from shlex import quote
from typing import NamedTuple

from filelock import FileLock
from msgspec import structs

from pytest_vlse.errors import InputError, first_few
from pytest_vlse.results import files
from pytest_vlse.results.record import Record, Stored
from pytest_vlse.results.run import Run
from pytest_vlse.scores import SCORES, TIMINGS

FORMAT = "pytest-vlse baseline"
VERSION = 1
MOST_BYTES = 2**30
UNCHANGED_WITHIN = 1e-4


class Baseline(Stored, frozen=True):
    format: str
    version: int
    versions: dict[str, str]  # of the libraries, when a case last changed
    sources: dict[str, str]  # each method's test file
    cases: tuple[Record, ...]


EMPTY = Baseline(FORMAT, VERSION, {}, {}, ())


class Saved(NamedTuple):
    before: Baseline
    after: Baseline
    ran: list[Record]


def read(path: Path) -> Baseline:
    remake = f"pytest --vlse-save={quote(str(path))}"
    if not path.is_file():
        raise InputError(f"There is no baseline file at {path}. Make one with: {remake}")
    remedy = f"Restore it from version control or, if it is lost, delete it and run: {remake}"
    try:
        files.check_size(path, MOST_BYTES)
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            content = file.read(MOST_BYTES)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"The baseline cannot be read: {error}. {remedy}") from None
    if marker := re.search(rb"^(<{7}|>{7})", content, re.MULTILINE):
        line = content.count(b"\n", 0, marker.start()) + 1
        raise InputError(
            f"{path} has merge-conflict markers (line {line}). "
            f"Keep either side's file (git checkout --ours), then run: {remake}"
        )
    try:
        parsed = json.loads(content)
        files.check_format(parsed, path, FORMAT, VERSION)
        baseline = files.convert(parsed, Baseline)
        _check_cases(baseline.cases)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        # Never advise deleting what may be some other file.
        other = "Check the path, or make a baseline with: pytest --vlse-save=FILE"
        advice = remedy if FORMAT.encode() in content else other
        raise InputError(f"{path} is not a readable baseline: {error}. {advice}") from None
    return baseline


def read_if_present(path: Path) -> Baseline:
    """The baseline that saving to `path` would update."""
    if not path.exists() or (path.is_file() and path.stat().st_size == 0):
        return EMPTY
    return read(path)


def _check_cases(cases: tuple[Record, ...]) -> None:
    seen = set()
    for case in cases:
        if case.key in seen:
            raise ValueError(f"it holds {case.name} twice")
        if case.data is None or case.status != "ok":
            raise ValueError(f"{case.name} has no complete result")
        seen.add(case.key)


def encode(baseline: Baseline) -> str:
    head = {name: getattr(baseline, name) for name in ("format", "version", "versions", "sources")}
    fields = "".join(f'"{name}": {files.encode(value)},\n' for name, value in head.items())
    cases = ",\n".join(files.encode(case.for_json()) for case in baseline.cases)
    return f'{{\n{fields}"cases": [\n{cases}\n]\n}}\n'


def save(run: Run, path: Path, *, prune: bool = False) -> Saved:
    """Update the baseline at `path` with the gated records of a flawless run."""
    if flaws := run.flaws():
        raise InputError(" ".join(flaws))
    ran = [record for record in run.records() if record.policy.gated]
    if not ran:
        raise InputError("No benchmark recorded anything to save. Check the paths and selection.")
    for record in ran:
        if absent := [name for name in record.policy.metrics if name not in record.scores]:
            raise InputError(
                f"gate= names {absent[0]}, which {record.name} did not record, so no gate could "
                f"pass. It recorded {', '.join(record.scores)}."
            )
    # The lock lives elsewhere so that none is left beside a committed file.
    name = hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]
    with FileLock(Path(tempfile.gettempdir(), f"pytest-vlse-{name}.lock")):
        before = read_if_present(path)
        if prune:
            check_prunable(run, before)
        after = _updated(before, run, ran, prune)
        if after != before:
            content = encode(after).encode()
            files.write_atomically(
                path, gzip.compress(content, mtime=0) if path.suffix == ".gz" else content
            )
    return Saved(before, after, ran)


def check_prunable(run: Run, baseline: Baseline) -> None:
    """Refuse to prune where cases are absent only because they were not selected."""
    if reasons := left_out(run, baseline):
        raise InputError(
            f"Pruning would drop cases that this run merely left out ({first_few(reasons)}). "
            "Run every benchmark of the baseline, by folder if a file is gone, or save without "
            "pruning."
        )


def left_out(run: Run, baseline: Baseline) -> list[str]:
    """The signs that a run is only a part of the baseline's benchmarks."""
    # Test files are named from pytest's root, which can move with the folder that it is run in.
    roots = [Path(run.header.provenance.root), Path.cwd(), *Path.cwd().parents]
    planned = {(task.method, _file_name(task.test)) for task in run.plan.tasks}
    uncollected = {
        file
        for method, file in baseline.sources.items()
        if file not in run.plan.files
        and (method, _file_name(file)) not in planned
        and (run.plan.by_file or any((root / file).exists() for root in roots))
    }
    return [*run.plan.selection, *(f"{file} was not collected" for file in sorted(uncollected))]


def _file_name(test: str) -> str:
    return test.partition("::")[0].rpartition("/")[2]


def _updated(before: Baseline, run: Run, ran: list[Record], prune: bool) -> Baseline:
    old = {case.key: case for case in before.cases}
    new = {record.key: _entry(record, old.get(record.key)) for record in ran}
    cases = new if prune else old | new
    sources = dict(before.sources)
    for method, file in {record.method: record.test.partition("::")[0] for record in ran}.items():
        if not sources.get(method, "").endswith(f"/{file}"):  # the same file, from a subfolder
            sources[method] = file
    methods = sorted({case.method for case in cases.values()} & sources.keys())
    return structs.replace(
        EMPTY,
        versions=before.versions if cases == old else dict(sorted(run.plan.versions.items())),
        sources={method: sources[method] for method in methods},
        cases=tuple(cases[key] for key in sorted(cases)),
    )


def _entry(record: Record, stored: Record | None) -> Record:
    """What is stored of a record, keeping stored values that differ only by rounding."""
    # The user's ungated metrics stay out: they may well be timings.
    names = [n for n in record.scores if n in SCORES or n in record.policy.metrics]
    scores = {name: float(f"{record.scores[name]:.8g}") for name in names if name not in TIMINGS}
    data = record.data
    if stored and stored.data and data and stored.data.matches(data):
        data = stored.data
        kept = {n: v for n, v in stored.scores.items() if n in scores and _same(n, v, record)}
        # The other scores follow from these, but some, such as RIL, magnify rounding.
        deciding = {"rmspe", "interval_score", *record.policy.metrics} & scores.keys()
        unchanged = deciding <= kept.keys() and scores.keys() == stored.scores.keys()
        scores |= stored.scores if unchanged else kept
    entry = Record(*record.key, record.size, scores=scores, data=data)
    return entry if entry.policy == record.policy else structs.replace(entry, policy=record.policy)


def _same(name: str, stored: float, record: Record) -> bool:
    values = stored, record.scores[name]
    negligible = name in SCORES and SCORES[name].in_output_units and max(values) <= record.floor
    return negligible or math.isclose(*values, rel_tol=UNCHANGED_WITHIN)
