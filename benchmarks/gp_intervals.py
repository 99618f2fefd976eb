"""The intervals of `GP` and `BayesianGP` across the library: `python benchmarks/gp_intervals.py`.

Prints a Markdown table, and exits with 1 if a figure is out of its range.
"""

import argparse
import sys
import time

import numpy as np
import pandas as pd
from auto.cases import Case, of_functions
from auto.halves import is_held_out
from peers.measuring import one_thread
from peers.sheet import table
from scipy.stats import gmean, norm

import pytest_vlse as vlse
from pytest_vlse.emulators import GP, BayesianGP

MODELS = {"plug_in": GP(uncertainty="plug_in"), "default": GP(), "bayesian": BayesianGP()}
Z, FLOOR = norm.ppf(0.95), 1e-4


def measure(case: Case) -> dict[tuple[str, str], float]:
    found, x, y = {}, case.x_test[:500], case.y_test[:500]
    for name, model in MODELS.items():
        # Only the second fit is timed, so that neither GP warms the caches for the other.
        for _ in range(2 if isinstance(model, GP) else 1):
            start = time.process_time()
            mean, sd = model.set_params(random_state=0).fit(case.x, case.y).predict(x, True)
        found[name, "seconds"] = time.process_time() - start
        misses = (np.abs(mean - y) - Z * sd).clip(0)
        found[name, "coverage"] = np.mean(misses == 0)
        found[name, "score"] = np.mean(2 * Z * sd + 20 * misses)
        found[name, "rmspe"] = max(np.sqrt(np.mean((mean - y) ** 2)), FLOOR * y.std())
    return found


def figures(fits: pd.DataFrame) -> dict[str, float]:
    plug_in, default, bayesian = (fits[name] for name in MODELS)
    return {
        'coverage, `"plug_in"`': plug_in.coverage.median(),
        "coverage, default": default.coverage.median(),
        'interval score / `"plug_in"`': gmean(default.score / plug_in.score),
        'time / `"plug_in"`': gmean(default.seconds / plug_in.seconds),
        "`BayesianGP`: coverage": bayesian.coverage.median(),
        "`BayesianGP`: RMSPE / `GP`": gmean(bayesian.rmspe / default.rmspe),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=3)
    replicates, columns = parser.parse_args().replicates, {}
    for model in MODELS.values():
        model.warm_up()
    with one_thread():
        for runs in (5, 10):
            cases = list(of_functions(vlse.functions.select(max_d=20), runs, replicates))
            fits = pd.DataFrame([*map(measure, cases)])
            fits.columns = pd.MultiIndex.from_tuples(fits.columns)
            is_held = np.array([is_held_out(case.name) for case in cases])
            for part, rows in {"all": fits, "tuned": fits[~is_held], "held": fits[is_held]}.items():
                columns[f"{runs}d, {part}"] = figures(rows)
    found = pd.DataFrame(columns)
    print(table(["figure", *found], found.map("{:.2f}".format).reset_index().to_numpy().tolist()))
    _, coverage, score, _, _, error = found[["5d, all", "10d, all"]].to_numpy()
    is_in_range = (coverage >= 0.85) & (coverage <= 0.93) & (score < 1) & (error <= 1.1)
    return 0 if is_in_range.all() else 1


if __name__ == "__main__":
    sys.exit(main())
