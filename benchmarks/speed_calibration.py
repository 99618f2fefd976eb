"""How often the gate on CPU time fails unchanged code, and code that is 1.5 times slower.

    python benchmarks/speed_calibration.py [--seconds 110] [--trials 200] [--replay]

It records real timings while another core is busy and idle by turns. Each trial replays them from
a random moment through the shipped rule. The exit status is 1 if a row by turns leaves its bounds.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from calibration import tapes

from pytest_vlse.results.run import Rules

MOST_FALSE_ALARMS, FEWEST_CAUGHT = 1, 95
# Each at its hardest: time has all of alpha to raise false alarms, and a third to catch a loss.
CHANGES = ((1.0, Rules()), (1.5, Rules(alpha=Rules().alpha / 3)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=110, help="of recording")
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--tapes", type=Path, default=Path(".vlse/calibration/timings.npz"))
    parser.add_argument("--replay", action="store_true", help="use the last recording")
    arguments = parser.parse_args()
    if not arguments.replay:
        arguments.tapes.parent.mkdir(parents=True, exist_ok=True)
        np.savez(arguments.tapes, **tapes.record(arguments.seconds))
    ways = [f"{way}: {change}" for way in ("by turns", "apart") for change in ("unchanged", "1.5x")]
    print("| fit | cells |", " | ".join(ways), "|\n|---|" + "--:|" * 5)
    rng, missed = np.random.default_rng(0), False
    for name, tape in np.load(arguments.tapes).items():
        low, usual, high = 1e3 * np.percentile(tape[:, :, 0], [5, 50, 95])
        fit = f"{name}, {usual:.3g} ms ({low:.3g} to {high:.3g}; {2 * len(tape):,} timings)"
        for cells in (2, 20):
            study = tapes.Study(tape, cells)
            percent = [
                100 * np.mean([tapes.fails(way(f, rng), rules) for _ in range(arguments.trials)])
                for way in (study.by_turns, study.apart)
                for f, rules in CHANGES
            ]
            missed |= percent[0] > MOST_FALSE_ALARMS or percent[1] < FEWEST_CAUGHT
            print(f"| {fit} | {cells} |", " | ".join(f"{p:.3g}" for p in percent), "|", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
