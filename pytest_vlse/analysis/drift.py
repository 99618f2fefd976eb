"""How each method's scores moved over a series of baselines or runs.

Cases come and go, so averages of scores would jump. Each step compares only the cases that both
sides have on the same data, and the steps' ratios are multiplied.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from msgspec import structs

from pytest_vlse.analysis.gate.judging import weigh_pairs
from pytest_vlse.analysis.gate.pairing import Pair, Pairing, gated_metrics, pair_up
from pytest_vlse.analysis.gate.verdict import Group
from pytest_vlse.results.history import Origin, Snapshot
from pytest_vlse.results.record import Key, Record
from pytest_vlse.results.run import Rules
from pytest_vlse.scores import TIMINGS

Movement = Literal["", "worse", "better", "mixed"]
_Name = tuple[str, str]  # a method and a score


class Point(NamedTuple):
    level: float  # times the first: above 1 is worse
    ratio: float | None = None  # to the point before; None if nothing could be compared
    compared: int = 0
    moved: Movement = ""
    where: tuple[str, ...] = ()  # the functions or cells that moved, unless the whole suite did


@dataclass
class Track:
    """One method's history. Everything is indexed by step."""

    points: dict[str, dict[int, Point]] = field(default_factory=dict)  # by score
    turnover: dict[int, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))


@dataclass
class History:
    steps: list[Origin] = field(default_factory=list)
    tracks: dict[str, Track] = field(default_factory=lambda: defaultdict(Track))
    upgrades: dict[int, dict[str, tuple[str, str]]] = field(default_factory=dict)


def follow(snapshots: Iterable[Snapshot], rules: Rules, score: str | None = None) -> History:
    """Track one score, or else RMSPE and the gated ones. A move is what the gate would find."""
    history = History()
    last: dict[Key, tuple[int, Record]] = {}  # each case, as it was when last seen
    present: set[Key] = set()
    versions: Mapping[str, str] = {}
    for step, snapshot in enumerate(snapshots):
        history.steps.append(snapshot.origin)
        if not snapshot.records:
            continue
        now = {r.key: t for r in snapshot.records if (t := _tracked(r, score))}
        _count_turnover(history, step, snapshot, now, last, present)
        _extend(history, step, list(now.values()), last, rules)
        history.upgrades[step] = {
            name: (versions[name], version)
            for name, version in snapshot.versions.items()
            if versions.get(name, version) != version
        }
        last |= {key: (step, record) for key, record in now.items()}
        present, versions = set(now), snapshot.versions
    return history


def _tracked(record: Record, score: str | None) -> Record | None:
    """The record, gated on the scores to follow and held to no earlier level."""
    usual = (name for name in gated_metrics(record.policy, record) if name not in TIMINGS)
    wanted = [score] if score else dict.fromkeys(("rmspe", *usual))
    metrics = tuple(name for name in wanted if name in record.scores)
    if record.status != "ok" or not metrics:
        return None
    policy = structs.replace(record.policy, gated=True, metrics=metrics, tolerance=None)
    return structs.replace(record, policy=policy, accepted={})


def _count_turnover(
    history: History,
    step: int,
    snapshot: Snapshot,
    now: Mapping[Key, Record],
    last: Mapping[Key, tuple[int, Record]],
    present: set[Key],
) -> None:
    failed = {r.key for r in snapshot.records if r.status not in ("ok", "skipped")}
    known = set(history.tracks)
    kinds = dict.fromkeys(present - now.keys(), "gone") | dict.fromkeys(failed, "failed")
    for key, record in now.items():
        if key not in present and record.method in known:
            kinds[key] = "new"
        elif key in present and not _same_data(last[key][1], record):
            kinds[key] = "with other data"
    for (method, _, _), kind in kinds.items():
        if method in known or kind == "failed":
            history.tracks[method].turnover[step][kind] += 1


def _same_data(old: Record, new: Record) -> bool:
    return bool(old.data and new.data and old.data.matches(new.data))


def _extend(
    history: History,
    step: int,
    records: list[Record],
    last: Mapping[Key, tuple[int, Record]],
    rules: Rules,
) -> None:
    """Add a point for each method and score, linked to the latest step that shares its cases."""
    earlier = [last[record.key][1] for record in records if record.key in last]
    links: dict[_Name, int] = {}
    pairs: dict[_Name, list[Pair]] = {}
    for name, found in pair_up(earlier, records, partial=True).pairs.items():
        if followed := [pair for pair in found if name[1] in pair.before.policy.metrics]:
            links[name] = max(last[pair.after.key][0] for pair in followed)
            pairs[name] = [pair for pair in followed if last[pair.after.key][0] == links[name]]
    groups = {
        (series.method, series.metric): list(series.groups(findings))
        for series, findings in weigh_pairs(Pairing(pairs), rules)
    }
    for name in dict.fromkeys((r.method, metric) for r in records for metric in r.policy.metrics):
        points = history.tracks[name[0]].points.setdefault(name[1], {})
        if name in links:
            points[step] = _point(points[links[name]].level, groups[name])
        else:
            points[step] = Point(points[max(points)].level if points else 1.0)


def _point(earlier_level: float, groups: list[Group]) -> Point:
    suite = next(group for group in groups if group.kind == "suite")
    moved = [group for group in groups if group.finding != "unchanged"]
    findings = {group.finding for group in moved}
    movement: Movement = ""
    if findings:
        movement = "worse" if "regressed" in findings else "better"
    if len(findings) > 1:
        movement = "mixed"
    functions = [group for group in groups if group.kind == "function"]
    # The suite's tests also see a loss in one function, so the others must show it too.
    changed = [g for g in functions if abs(g.ratio - 1) > (g.tolerance or 0)]
    where = [g.name for g in changed] if moved and len(changed) < len(functions) else []
    return Point(earlier_level * suite.ratio, suite.ratio, suite.cases, movement, tuple(where))
