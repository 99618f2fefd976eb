"""How often the gate fails a build, for harmless and for harmful changes.

    python benchmarks/gate_calibration.py [--trials 200] [--jobs N] [--fits FOLDER]

Each model is fitted, intact and damaged, to 40 replicates of the quick suite. A trial draws its
replicates from those 40 and, for each case, one fit for the baseline and a differently seeded one
for "now". The shipped gate then judges the two.
"""

import argparse
import os
import random
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from statistics import geometric_mean

from calibration import fits as fitting
from calibration.fits import GPS, MODELS, POOL
from msgspec import structs

from pytest_vlse.analysis.gate import Side, judge
from pytest_vlse.results import journal
from pytest_vlse.results.run import Rules

REPLICATES = (10, 5, 20)
TARGETS = {"at most 1%": lambda share: share <= 0.01, "at least 95%": lambda share: share >= 0.95}
HARMLESS, HARMFUL = TARGETS


def everywhere(factor):
    return lambda cell, victim: factor


def one_function(factor, others=1.0):
    return lambda cell, victim: factor if cell.function == victim.function else others


def one_cell(factor):
    return lambda cell, victim: factor if cell == victim else 1.0


# What changed, the target, the models, the fits used for "now", the factor on their errors, and
# the number of gated methods.
ROWS = [
    ("reseeded", HARMLESS, MODELS, "intact", everywhere(1), 1),
    ("reseeded, ten methods gated", HARMLESS, MODELS, "intact", everywhere(1), 10),
    ("rows reordered", HARMLESS, MODELS, "reordered", everywhere(1), 1),
    ("rounding-level changes", HARMLESS, MODELS, "rounded", everywhere(1), 1),
    ("1% worse", HARMLESS, MODELS, "intact", everywhere(1.01), 1),
    ("10% worse everywhere", HARMFUL, MODELS, "intact", everywhere(1.1), 1),
    ("twice as bad on one function", HARMFUL, MODELS, "intact", one_function(2), 1),
    ("the same, others 20% better", HARMFUL, MODELS, "intact", one_function(2, 0.8), 1),
    ("the same, ten methods gated", HARMFUL, MODELS, "intact", one_function(2), 10),
    ("one cell 100 times worse", HARMFUL, MODELS, "intact", one_cell(100), 1),
    ("5% worse everywhere", "", MODELS, "intact", everywhere(1.05), 1),
    ("one cell 3 times worse", "", MODELS, "intact", one_cell(3), 1),
    ("made isotropic", HARMFUL, GPS, "isotropic", everywhere(1), 1),
    ("nugget raised to 1e-4", HARMFUL, GPS, "nugget", everywhere(1), 1),
    ("intervals a third narrower", "", GPS, "narrow", everywhere(1), 1),
    ("intervals 4 times wider", "", GPS, "wide", everywhere(1), 1),
    ("search cut to 5 iterations", "", GPS, "5 iterations", everywhere(1), 1),
    ("search cut to one start", "", GPS, "one start", everywhere(1), 1),
]


@cache
def load_fits(folder):
    """Records by model and variant, then by cell and replicate, then by seed."""
    fits = defaultdict(lambda: defaultdict(list))
    for record in journal.read(folder).records():
        model, variant, _ = record.method.split("/")
        fits[model, variant][record.cell, record.replicate].append(record)
    return fits


def trial_sides(fits, model, row, replicates, rng):
    *_, variant, factor, methods = row
    cells = sorted({cell for cell, _ in fits[model, "intact"]})
    victim = rng.choice(cells)
    before, after = [], []
    for cell in cells:
        for replicate in rng.sample(range(POOL), replicates):
            intact = fits[model, "intact"][cell, replicate]
            for method in range(methods):
                old, new = rng.sample(intact, 2)
                if variant != "intact":
                    (new,) = fits[model, variant][cell, replicate]
                    old = rng.choice(intact[1:])
                harm = factor(cell, victim) if method == 0 else 1
                scores = {k: v * harm for k, v in new.scores.items()}
                before.append(structs.replace(old, method=f"m{method}"))
                after.append(structs.replace(new, method=f"m{method}", scores=scores))
    return Side(before), Side(after)


def outcome(folder, index, model, replicates, trials):
    """The share of trials that fail, and the geometric mean of their RMSPE ratios."""
    rng = random.Random(f"{index} {model} {replicates}")
    failures, ratios = 0, []
    for _ in range(trials):
        sides = trial_sides(load_fits(folder), model, ROWS[index], replicates, rng)
        verdict = judge(*sides, Rules())
        assert verdict.compared == verdict.total, verdict.problems
        failures += not verdict.passed
        ratios.append(next(g.ratio for g in verdict.groups if g.metric == "rmspe"))
    return failures / trials, geometric_mean(ratios)


def seconds_for_10_000_pairs(folder):
    row = ("intact", everywhere(1), 50)
    sides = trial_sides(load_fits(folder), "GP", row, 10, random.Random(0))
    start = time.process_time()
    assert judge(*sides, Rules()).compared == 10_000
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--fits", type=Path, default=Path(".vlse/calibration"), help="is reused")
    arguments = parser.parse_args()
    flag = "resume" if (arguments.fits / journal.FILE_NAME).exists() else "report"
    pytest = [sys.executable, "-m", "pytest", fitting.__file__, f"-n={arguments.jobs}"]
    subprocess.run([*pytest, f"--vlse-{flag}={arguments.fits}"], check=True, capture_output=True)

    print("| change | target at 10 |", " | ".join(MODELS), "|\n|---|---|" + "---|" * len(MODELS))
    missed = 0
    with ProcessPoolExecutor(arguments.jobs) as pool:
        futures = {
            (index, model, count): pool.submit(
                outcome, arguments.fits, index, model, count, arguments.trials
            )
            for index, row in enumerate(ROWS)
            for model in row[2]
            for count in REPLICATES
        }
        for index, (change, target, models, variant, *_) in enumerate(ROWS):
            entries = dict.fromkeys(MODELS, "")
            for model in models:
                results = [futures[index, model, count].result() for count in REPLICATES]
                (share, ratio), (few, _), (many, _) = results
                entries[model] = f"**{100 * share:.3g}** ({100 * few:.3g}, {100 * many:.3g})"
                if variant in fitting.GP_DAMAGE:
                    entries[model] += f" at {ratio:.2f}x"
                if target and not TARGETS[target](share):
                    entries[model] += " missed"
                    missed += 1
            print("|", " | ".join([change, target, *entries.values()]), "|", flush=True)
    seconds = seconds_for_10_000_pairs(arguments.fits)
    print(f"\nGating 10,000 pairs: {seconds:.2f} s (target: under 2 s)")
    return int(missed > 0 or seconds >= 2)


if __name__ == "__main__":
    sys.exit(main())
