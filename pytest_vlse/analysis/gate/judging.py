"""The gate: each method head to head against its own baseline. See docs/gate.md."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from pytest_vlse.analysis.gate.changes import CellChange, cell_change
from pytest_vlse.analysis.gate.pairing import Pair, pair_up
from pytest_vlse.analysis.gate.rivals import rival_shifts
from pytest_vlse.analysis.gate.significance import signed_rank_test, t_test
from pytest_vlse.analysis.gate.verdict import Finding, Group, Kind, Verdict
from pytest_vlse.results.record import Cell, Record
from pytest_vlse.results.run import Rules

_KINDS: tuple[Kind, ...] = ("suite", "function", "size", "cell")
# Each kind's tests, with their shares of the false-alarm rate. The shares add up to 1.
_TESTS = {kind: [(t_test, 1 / 8)] for kind in _KINDS}
_TESTS["suite"].append((signed_rank_test, 1 / 2))


class Side(NamedTuple):
    """A baseline or a run, as the gate sees it."""

    records: Sequence[Record]
    versions: Mapping[str, str] = {}
    flaws: Sequence[str] = ()


def judge(baseline: Side, now: Side, rules: Rules, *, partial: bool = False) -> Verdict:
    """Decide whether `now` may pass."""
    pairing = pair_up(baseline.records, now.records, partial=partial)
    changes = {
        (method, metric): [cell_change(cell, metric, rules.tolerance) for cell in _by_cell(pairs)]
        for (method, metric), pairs in pairing.pairs.items()
    }
    grouped = {key: _grouped(cells) for key, cells in changes.items()}
    tests_of_kind = Counter(kind for groups in grouped.values() for kind, _ in groups)
    groups = [
        _test(*key, kind, name, cells, rules.alpha / tests_of_kind[kind])
        for key, named in grouped.items()
        for (kind, name), cells in named.items()
    ]
    for key, cells in changes.items():
        groups += _collapses(*key, cells, rules.max_ratio)
    flaws = [*(f"In the baseline's run: {flaw}" for flaw in baseline.flaws), *now.flaws]
    regressed = any(group.finding == "regressed" for group in groups)
    return Verdict(
        passed=not (flaws or pairing.problems or regressed),
        compared=pairing.compared,
        total=pairing.total,
        stale=pairing.stale,
        unmatched=pairing.unmatched,
        flaws=flaws,
        problems=pairing.problems,
        notes=pairing.notes,
        groups=groups,
        rivals=rival_shifts(pairing.pairs, now.records),
        changed_versions={
            name: (version, now.versions[name])
            for name, version in baseline.versions.items()
            if now.versions.get(name, version) != version
        },
        rules=rules,
    )


def _by_cell(pairs: list[Pair]) -> list[list[Pair]]:
    cells = defaultdict(list)
    for pair in pairs:
        cells[pair.after.cell].append(pair)
    return list(cells.values())


def _grouped(changes: list[CellChange]) -> dict[tuple[Kind, str], list[CellChange]]:
    firsts = [change.pairs[0].after for change in changes]
    functions = _function_names([record.cell for record in firsts])
    groups = defaultdict(list)
    for change, record in zip(changes, firsts, strict=True):
        function = functions[record.cell]
        names = ("all functions", function, f"size {record.size}", f"{function}-{record.size}")
        for kind, name in zip(_KINDS, names, strict=True):
            groups[kind, name].append(change)
    return groups


def _function_names(cells: list[Cell]) -> dict[Cell, str]:
    """Name each cell's function, with whatever tells it from another of that name."""
    namesakes = defaultdict(list)
    for cell in cells:
        namesakes[cell.function].append(cell)
    names = {}
    for function, group in namesakes.items():
        facts = {
            cell: {"d": cell.d} | {n: getattr(cell.settings, n) for n in _NAMED_SETTINGS}
            for cell in group
        }
        varying = [n for n in facts[group[0]] if len({fact[n] for fact in facts.values()}) > 1]
        if len({(cell.d, cell.n) for cell in group}) < len(group) and set(varying) <= {"d"}:
            varying.append("test_size")
        for cell in group:
            shown = facts[cell] | {"test_size": cell.settings.test_size}
            detail = ", ".join(f"{name}={shown[name]}" for name in varying)
            names[cell] = f"{function} ({detail})" if detail else function
    return names


_NAMED_SETTINGS = ("design", "emulator", "extrapolate", "scale", "level", "noise")


def _test(
    method: str, metric: str, kind: Kind, name: str, cells: list[CellChange], alpha: float
) -> Group:
    log_ratios = np.concatenate([cell.log_ratios for cell in cells])
    srr_before = fmean(cell.srr_before for cell in cells)
    srr_after = fmean(cell.srr_after for cell in cells)
    worse = srr_after < srr_before
    moves = [(cell.log_ratios if worse else -cell.log_ratios, cell.allowance) for cell in cells]
    outcomes = [(test(moves), share) for test, share in _TESTS[kind]]
    finding: Finding = "unchanged"
    if any(p < share * alpha for p, share in outcomes) and srr_after != srr_before:
        finding = "regressed" if worse else "improved"
    worst = max(cells, key=lambda cell: cell.log_ratios.max())
    return Group(
        method,
        metric,
        kind,
        name,
        finding,
        cases=len(log_ratios),
        before=_median([cell.before for cell in cells]),
        after=_median([cell.after for cell in cells]),
        ratio=_ratio(log_ratios.mean()),
        srr_before=srr_before,
        srr_after=srr_after,
        p=min(p for p, _ in outcomes),
        worst_test=worst.pairs[worst.log_ratios.argmax()].after.test,
    )


def _collapses(method: str, metric: str, cells: list[CellChange], most: float) -> Iterator[Group]:
    """Single cases that became too much worse to need a test."""
    for cell in cells:
        for index in np.flatnonzero(cell.log_ratios - cell.luck > math.log(most)):
            record = cell.pairs[index].after
            yield Group(
                method,
                metric,
                "case",
                record.case_name,
                "regressed",
                cases=1,
                before=float(cell.before[index]),
                after=float(cell.after[index]),
                ratio=_ratio(cell.log_ratios[index]),
                srr_before=cell.srr_before,
                srr_after=cell.srr_after,
                p=None,
                worst_test=record.test,
            )


def _median(parts: list[np.ndarray]) -> float:
    ordered = sorted(np.concatenate(parts).tolist())
    return float(ordered[(len(ordered) - 1) // 2] / 2 + ordered[len(ordered) // 2] / 2)


def _ratio(log_ratio: float) -> float:
    return math.exp(log_ratio) if log_ratio < 600 else math.inf
