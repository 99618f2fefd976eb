"""Timing two versions of a case by turns, so that both meet the machine in the same state.

Even CPU time drifts by half within seconds on a shared machine, and by more for some code than
for other. So no yardstick can correct it, but its next few milliseconds are much like its last.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import median
from typing import NamedTuple

from pytest_vlse.results.record import Key, Pair
from pytest_vlse.scores import SHORTEST_SECONDS

MOST_REPEATS = 3
_CHEAP_SECONDS = 0.03  # Up to this, a case is repeated anyway,
_COSTLY_SECONDS = 30  # and past this, never.

Timer = Callable[[str], Mapping[str, float]]  # from a test to the seconds of each of its methods
Times = dict[Key, tuple[float, float]]  # before and now


class Wanted(NamedTuple):
    pair: Pair
    tolerance: float

    def is_doubtful(self, ratio: float) -> bool:
        return ratio > 1 + self.tolerance / 2


def by_turns(wanted: Sequence[Wanted], timers: Sequence[Timer], first: int) -> Times:
    """Time the `first` replicates of each cell, and the rest of those that may be slower."""
    cells: defaultdict[object, list[Wanted]] = defaultdict(list)
    for each in sorted(wanted, key=lambda each: each.pair.after.replicate):
        cells[each.pair.after.key[:2]].append(each)
    times = _timed((each for cell in cells.values() for each in cell[:first]), timers)
    doubtful = [
        cell
        for cell in cells.values()
        if cell[0].is_doubtful(median(ratio(*times[e.pair.after.key]) for e in cell[:first]))
    ]
    return times | _timed((each for cell in doubtful for each in cell[first:]), timers)


def ratio(before: float, now: float) -> float:
    return max(now, SHORTEST_SECONDS) / max(before, SHORTEST_SECONDS)


def _timed(wanted: Iterable[Wanted], timers: Sequence[Timer]) -> Times:
    tests: defaultdict[tuple[str, str], list[Wanted]] = defaultdict(list)
    # Replicate by replicate, so that a bad moment falls on many cells lightly.
    for each in sorted(wanted, key=lambda each: each.pair.after.replicate):
        tests[each.pair.before.test, each.pair.after.test].append(each)
    times: Times = {}
    for turn, (names, methods) in enumerate(tests.items()):
        times |= _least(names, methods, timers, turn)
    return times


def _least(names: Sequence[str], wanted: list[Wanted], timers: Sequence[Timer], turn: int) -> Times:
    """Each side's least time, as disturbances only ever add to it. The sides swap places."""
    least = {each.pair.after.key: [math.inf, math.inf] for each in wanted}
    for repeat in range(MOST_REPEATS):
        for side in (0, 1) if (turn + repeat) % 2 else (1, 0):
            seconds = timers[side](names[side])
            for key, both in least.items():
                both[side] = min(both[side], seconds[key[0]])
        cost = sum(map(max, least.values()))
        differ = any(
            each.is_doubtful(max(found := ratio(*least[each.pair.after.key]), 1 / found))
            for each in wanted
        )
        if cost > (_COSTLY_SECONDS if differ else _CHEAP_SECONDS):
            break
    return {key: (before, now) for key, (before, now) in least.items()}
