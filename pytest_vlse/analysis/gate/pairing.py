"""Matching each case with its baseline, and naming every case that cannot be compared."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pytest_vlse.errors import counted, first_few
from pytest_vlse.results.record import Cell, Record, Settings

FEWEST_REPLICATES = 5


class Pair(NamedTuple):
    before: Record
    after: Record


@dataclass
class Pairing:
    pairs: dict[tuple[str, str], list[Pair]]  # by method and gated score
    compared: int = 0
    total: int = 0
    stale: int = 0  # baseline cases with no counterpart
    unmatched: int = 0  # cases on one side only that fail the gate
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def pair_up(baseline: Sequence[Record], records: Sequence[Record], *, partial: bool) -> Pairing:
    """Pair the successful gated records with the baseline's. The caller reports failures."""
    before, after = (
        {r.key: r for r in side if r.policy.gated and not (partial and r.status == "skipped")}
        for side in (baseline, records)
    )
    absent = [record for key, record in before.items() if key not in after]
    new = [record for key, record in after.items() if key not in before and record.status == "ok"]
    pairing = Pairing(defaultdict(list), stale=len(absent))
    resettled = _with_other_settings(absent, new)
    pairing.total = len(before.keys() | after.keys()) - len(resettled)
    _report_unmatched(pairing, absent, new, resettled, partial)

    changed, new_intervals = [], set()
    lacking: defaultdict[str, list[Record]] = defaultdict(list)
    replicates: Counter[tuple[str, Cell]] = Counter()
    names = {}
    for key in sorted(before.keys() & after.keys()):
        pair = Pair(before[key], after[key])
        if pair.before.status != "ok" or pair.after.status != "ok":
            continue
        if not (pair.before.data and pair.after.data and pair.before.data.matches(pair.after.data)):
            changed.append(pair.after)
            continue
        # Also beside a missing score, or accepting that change would hide a loss in the others.
        for metric in gated_metrics(pair):
            if metric in pair.before.scores and metric in pair.after.scores:
                pairing.pairs[pair.after.method, metric].append(pair)
        if gap := _missing_score(pair):
            lacking[gap].append(pair.after)
        else:
            pairing.compared += 1
            replicates[key[:2]] += 1
            names[key[:2]] = f"{key[0]} on {key[1].function}-{pair.after.size}"
            if "interval_score" in pair.after.scores.keys() - pair.before.scores.keys():
                new_intervals.add(pair.after.method)
    if new_intervals:
        methods = first_few(sorted(new_intervals))
        pairing.notes.append(f"The baseline has no intervals for {methods}: save to gate them.")
    if changed:
        cause = "the function, the design or the root seed is not the baseline's"
        pairing.problems.append(f"data changed in {_listed(changed)}: {cause}.")
    pairing.problems += (f"{gap} in {_listed(cases)}." for gap, cases in lacking.items())
    if thin := [f"{names[c]} ({n})" for c, n in replicates.items() if n < FEWEST_REPLICATES]:
        pairing.problems.append(
            f"Fewer than five replicates could be compared in {counted(len(thin), 'cell')}: "
            f"{first_few(thin)}. The gate needs at least {FEWEST_REPLICATES} on both sides."
        )
    if not pairing.compared:
        pairing.problems.append("Nothing was compared, so the gate cannot pass.")
    return pairing


def gated_metrics(pair: Pair) -> tuple[str, ...]:
    has_intervals = "interval_score" in pair.before.scores
    return pair.after.policy.metrics or ("rmspe", *["interval_score"] * has_intervals)


def _missing_score(pair: Pair) -> str:
    if "interval_score" in pair.before.scores and "interval_score" not in pair.after.scores:
        return "The baseline had intervals and now there are none"
    for metric in gated_metrics(pair):
        if metric not in pair.after.scores:
            return f"The gated score {metric} was not recorded (gate= chooses the scores)"
        if metric not in pair.before.scores:
            return f"The gated score {metric} is not in the baseline"
    return ""


def _with_other_settings(absent: list[Record], new: list[Record]) -> list[Pair]:
    """Cases that differ from a baseline case in their data settings alone."""

    def place(record: Record) -> tuple[object, ...]:
        return record.method, record.cell.function, record.cell.d, record.cell.n, record.replicate

    unclaimed = {place(record): record for record in absent}
    return [Pair(old, record) for record in new if (old := unclaimed.pop(place(record), None))]


def _report_unmatched(
    pairing: Pairing, absent: list[Record], new: list[Record], resettled: list[Pair], partial: bool
) -> None:
    explained = {record.key for pair in resettled for record in pair}
    if resettled:
        old, now = (record.cell.settings for record in resettled[0])
        differences = ", ".join(
            f"{name} was {getattr(old, name)!r} and is {getattr(now, name)!r}"
            for name in Settings.__struct_fields__
            if getattr(old, name) != getattr(now, name)
        )
        cases = _listed([pair.after for pair in resettled])
        pairing.problems.append(f"data changed in {cases}: {differences}.")
    for records, what in ((absent, "In the baseline but did not run"), (new, "No baseline")):
        if unmatched := [record for record in records if record.key not in explained]:
            if partial:
                pairing.notes.append(f"{what}: {counted(len(unmatched), 'case')}, left out.")
            else:
                pairing.unmatched += len(unmatched)
                pairing.problems.append(f"{what}: {_listed(unmatched)}.")


def _listed(records: list[Record]) -> str:
    return f"{counted(len(records), 'case')} ({first_few(record.name for record in records)})"
