"""AutoGP on curves, against surmise; and on several outputs, against fitting each alone.

    python benchmarks/auto_outputs.py curves
    python benchmarks/auto_outputs.py several [--release FOLDER]

With --release, each output alone is fitted by the AutoGP of the checkout in that folder.
"""

import argparse
import os
import pickle
import subprocess
import sys
import time

import numpy as np
import pandas as pd
from auto.halves import REAL_HELD_OUT
from scipy.stats import gmean, qmc

import pytest_vlse as vlse
from pytest_vlse.emulators import AutoGP
from pytest_vlse.functions.real.sets import SETS

MOST_RUNS, MOST_OUTPUTS, TEST_RUNS = 100, 8, 300
EACH_ALONE = """
import pickle, sys
from pytest_vlse.emulators import AutoGP
cases = pickle.load(sys.stdin.buffer)
means = [[AutoGP(0).fit(x, one).predict(new) for one in y.T] for x, y, new, _ in cases]
pickle.dump(means, sys.stdout.buffer)
"""


def real_cases(kind, splits):
    for name in (name for name, facts in SETS.items() if facts.kind == kind):
        runs = vlse.functions.get(f"{name}.all")
        for split in range(splits):
            rng = np.random.default_rng([split, *name.encode()])
            order, n = rng.permutation(len(runs.x)), min(10 * runs.d, len(runs.x) // 2, MOST_RUNS)
            y = runs.y
            if kind == "several":
                y = y[:, np.sort(rng.permutation(y.shape[1])[:MOST_OUTPUTS])]
            fitted, new = order[:n], order[n : n + TEST_RUNS]
            half = "real, held out" if name in REAL_HELD_OUT else "real, development"
            yield (half, name, split), (runs.x[fitted], y[fitted], runs.x[new], y[new])


def formula_cases():
    for function in vlse.functions.suite("curves"):
        if isinstance(function, vlse.Function):
            design = qmc.LatinHypercube(function.d, seed=1).random(10 * function.d)
            x = function.from_unit(design)
            new = function.from_unit(np.random.default_rng(1).random((TEST_RUNS, function.d)))
            yield ("formulas", function.label, 0), (x, function(x), new, function(new))


def each_alone(cases, release):
    command, data = [sys.executable, "-P", "-c", EACH_ALONE], pickle.dumps(cases)
    environment = os.environ | ({"PYTHONPATH": release} if release else {})
    done = subprocess.run(command, input=data, env=environment, stdout=subprocess.PIPE, check=True)
    return [np.column_stack(means) for means in pickle.loads(done.stdout)]


def measure(case, rival, is_curve):
    x, y, new, true = case
    started = time.process_time()
    model = AutoGP(random_state=0).fit(x, y)
    seconds, varies = time.process_time() - started, np.ptp(y, axis=0) > 0
    lower, upper = model.predict_interval(new)
    ours, theirs = (np.mean((m - true) ** 2, axis=0)[varies] for m in (model.predict(new), rival))
    ratio = np.sqrt(ours.sum() / theirs.sum() if is_curve else gmean(ours / theirs))
    coverage = ((lower <= true) & (true <= upper))[:, varies].mean()
    return {"error ratio": ratio, "coverage": coverage, "fit seconds": seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["curves", "several"])
    parser.add_argument("--release")
    options = parser.parse_args()
    AutoGP().warm_up()
    if is_curve := options.kind == "curves":
        from pytest_vlse.emulators.wrapped.surmise_pcgp import SurmisePCGP

        cases = dict([*formula_cases(), *real_cases("curve", splits=5)])
        rivals = [SurmisePCGP(0).fit(x, y).predict(new) for x, y, new, _ in cases.values()]
    else:
        cases = dict(real_cases("several", splits=2))
        rivals = each_alone(list(cases.values()), options.release)
    pairs = zip(cases.items(), rivals, strict=True)
    table = pd.DataFrame({key: measure(case, rival, is_curve) for (key, case), rival in pairs}).T
    means = {"error ratio": gmean, "coverage": "median", "fit seconds": "max"}
    for level in ([0, 1], 0):
        print(table.groupby(level=level).agg(means).round(3).to_string())


if __name__ == "__main__":
    main()
