"""How often the gate fails a build, for harmless and for harmful changes.

    python benchmarks/gate_calibration.py [--trials 400] [--fits FOLDER]

The benchmarks below fit a multistart GP and extra trees, intact and damaged, to 40 replicates of
the quick suite. A trial draws its replicates from those 40 and, for each case, one fit for the
baseline and a differently seeded one for "now". The shipped gate then judges the two.
"""

import argparse
import random
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
from msgspec import structs
from sklearn.ensemble import ExtraTreesRegressor

import pytest_vlse as vlse
from pytest_vlse.analysis.gate import Side, judge
from pytest_vlse.results import journal
from pytest_vlse.results.run import Rules

POOL = 40
INTACT_SEEDS = 5
REPLICATES = (10, 5, 20)
GP_DAMAGE = {
    "isotropic": {"isotropic": True},
    "nugget": {"nugget": 1e-4},
    "5 iterations": {"max_iterations": 5},
    "one start": {"starts": 1},
}


class Disturbed:
    """A model that sees its rows in another order, or its data rounded differently."""

    def __init__(self, model, how, seed):
        self.model, self.how, self.rng = model, how, np.random.default_rng(seed)

    def fit(self, x, y):
        if self.how == "reordered":
            order = self.rng.permutation(len(y))
            return self.model.fit(x[order], y[order])
        return self.model.fit(*(a * (1 + 1e-15 * self.rng.normal(size=a.shape)) for a in (x, y)))

    def predict(self, x):
        return self.model.predict(x)


@vlse.benchmark(replicates=POOL)
def test_fits(vlse_case):
    builders = {
        "GP": lambda k, **damage: vlse.emulators.GP(random_state=vlse_case.seed + k, **damage),
        "trees": lambda k: ExtraTreesRegressor(20, random_state=vlse_case.seed + k),
    }
    for model, build in builders.items():
        for k in range(INTACT_SEEDS):
            vlse_case.evaluate(build(k), name=f"{model}/intact/{k}")
        for how in ("reordered", "rounded"):
            vlse_case.evaluate(Disturbed(build(0), how, vlse_case.seed), name=f"{model}/{how}/0")
    for name, damage in GP_DAMAGE.items():
        vlse_case.evaluate(builders["GP"](0, **damage), name=f"GP/{name}/0")


def everywhere(factor):
    return lambda cell, victim: factor


def one_function(factor, others=1.0):
    return lambda cell, victim: factor if cell.function == victim.function else others


def one_cell(factor):
    return lambda cell, victim: factor if cell == victim else 1.0


BOTH = ("GP", "trees")
# What changed, the target, the models, the fits used for "now", the factor on their errors, and
# the number of gated methods. Rows that use intact fits are reseeded as well.
ROWS = [
    ("reseeded", "<= 0.01", BOTH, "intact", everywhere(1), 1),
    ("reseeded, ten methods gated", "<= 0.01", BOTH, "intact", everywhere(1), 10),
    ("rows reordered", "<= 0.01", BOTH, "reordered", everywhere(1), 1),
    ("rounding-level changes", "<= 0.01", BOTH, "rounded", everywhere(1), 1),
    ("1% worse", "<= 0.01", BOTH, "intact", everywhere(1.01), 1),
    ("10% worse everywhere", ">= 0.95", BOTH, "intact", everywhere(1.1), 1),
    ("twice as bad on one function", ">= 0.95", BOTH, "intact", one_function(2), 1),
    ("the same, others 20% better", ">= 0.95", BOTH, "intact", one_function(2, 0.8), 1),
    ("the same, ten methods gated", ">= 0.95", BOTH, "intact", one_function(2), 10),
    ("one cell 100 times worse", ">= 0.95", BOTH, "intact", one_cell(100), 1),
    ("one cell 3 times worse", "", BOTH, "intact", one_cell(3), 1),
    ("made isotropic", ">= 0.95", ["GP"], "isotropic", everywhere(1), 1),
    ("nugget raised to 1e-4", ">= 0.95", ["GP"], "nugget", everywhere(1), 1),
    ("search cut to 5 iterations", "", ["GP"], "5 iterations", everywhere(1), 1),
    ("search cut to one start", "", ["GP"], "one start", everywhere(1), 1),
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
                    old = rng.choice(intact[1:]) if variant in GP_DAMAGE else intact[0]
                harm = factor(cell, victim) if method == 0 else 1
                scores = {k: v * harm for k, v in new.scores.items()}
                before.append(structs.replace(old, method=f"m{method}"))
                after.append(structs.replace(new, method=f"m{method}", scores=scores))
    return Side(before), Side(after)


def failure_rate(folder, index, model, replicates, trials):
    rng = random.Random(f"{index} {model} {replicates}")
    failures = 0
    for _ in range(trials):
        verdict = judge(
            *trial_sides(load_fits(folder), model, ROWS[index], replicates, rng), Rules()
        )
        assert verdict.compared == verdict.total, verdict.problems
        failures += not verdict.passed
    return failures / trials


def seconds_for_10_000_pairs(folder):
    row = ("intact", everywhere(1), 50)
    sides = trial_sides(load_fits(folder), "GP", row, 10, random.Random(0))
    start = time.perf_counter()
    assert judge(*sides, Rules()).compared == 10_000
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--fits", type=Path, default=Path(".vlse/calibration"), help="is reused")
    arguments = parser.parse_args()
    flag = "resume" if (arguments.fits / journal.FILE_NAME).exists() else "report"
    fit = [sys.executable, "-m", "pytest", __file__, "-nauto", f"--vlse-{flag}={arguments.fits}"]
    subprocess.run(fit, check=True, stdout=subprocess.DEVNULL)

    print("| change | model | target at 10 | 10 replicates | 5 | 20 |\n|---|---|---|--:|--:|--:|")
    with ProcessPoolExecutor() as pool:
        rates = {
            (index, model): [
                pool.submit(failure_rate, arguments.fits, index, model, count, arguments.trials)
                for count in REPLICATES
            ]
            for index, row in enumerate(ROWS)
            for model in row[2]
        }
        for (index, model), futures in rates.items():
            change, target, *_ = ROWS[index]
            shares = [future.result() for future in futures]
            met = {"<= 0.01": shares[0] <= 0.01, ">= 0.95": shares[0] >= 0.95, "": True}[target]
            entries = [change, model, target + " (missed)" * (not met)]
            print("|", " | ".join([*entries, *(f"{share:.3g}" for share in shares)]), "|")
    print(f"\nGating 10,000 pairs: {seconds_for_10_000_pairs(arguments.fits):.2f} s (target: 2 s)")


if __name__ == "__main__":
    main()
