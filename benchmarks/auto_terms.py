"""What each term of `AutoGP`'s weights and sd contributes: `python benchmarks/auto_terms.py`.

Fits the members once for each development case, and combines them again with each term removed.
A table gives the change in percent, so a positive figure means that the term helps.
"""

import argparse
import itertools
from collections import defaultdict
from unittest import mock

import numpy as np
from auto import awkward, cases, formulas, halves
from peers.measuring import one_thread
from peers.sheet import table

from pytest_vlse.emulators.auto import constants
from pytest_vlse.emulators.auto.ensemble import Ensemble
from pytest_vlse.emulators.auto.member import Member
from pytest_vlse.emulators.auto.plan import Plan
from pytest_vlse.emulators.auto.runs import Runs

# Each of these constants removes its term when it is 0.
TERMS = [name for name in vars(constants) if name.isupper()]
FLOOR = 1e-4  # Of the outputs' sd, as in the gate.


class StoredMember(Member):
    """Predicts once at each set of points, which are told apart by their number."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.stored = {}

    def predict(self, x, with_sd):
        key = len(x)
        if key not in self.stored:
            self.stored[key] = super().predict(x, with_sd)
        return self.stored[key]


def development_cases(replicates):
    functions = [*cases.library(held_out=False), *formulas.DEVELOPMENT, *awkward.FUNCTIONS]
    return {
        "real": cases.of_real(halves.REAL_DEVELOPMENT, splits=1),
        "2d": cases.of_functions([each for each in functions if each.d > 3], 2, replicates),
        "5d": cases.of_functions(functions, 5, replicates),
        "10d": cases.of_functions(functions, 10, replicates),
        "noisy": cases.of_functions(functions, 20, replicates, noise=0.1),
        "grid": (on_a_grid(function) for function in functions if function.d in (2, 3)),
    }


def on_a_grid(function):
    x = np.array([*itertools.product(np.linspace(0.02, 0.97, 7 - function.d), repeat=function.d)])
    return cases.drawn(function, len(x), 0)._replace(x=x, y=function(function.from_unit(x)))


def log_ratios(case, is_noisy):
    """For each term, the log of the RMSPE and the interval score without it over those with it."""
    x, x_test = ((v - case.x.min(axis=0)) / np.ptp(case.x, axis=0) for v in (case.x, case.x_test))
    low, span = case.y.min(), np.ptp(case.y)
    y = (case.y - low) / span
    rng = np.random.default_rng(0)
    probes = x_test[rng.integers(len(x_test), size=128)]
    fitted = Plan(Runs.single(x, y), rng).ensemble(probes)
    members = [StoredMember(estimate, fitted.runs) for estimate in fitted.estimates]

    def log_scores():
        ensemble = Ensemble(members, fitted.runs, probes, fitted.noise_share)
        mean, variance, nugget, _ = ensemble.predict(x_test, with_sd=True)
        sd = np.sqrt(variance + (1 - is_noisy * fitted.noise_share) * nugget)
        errors, half_width = abs(low + span * mean - case.y_test), 1.645 * span * sd
        interval_score = np.mean(2 * half_width + 20 * np.maximum(errors - half_width, 0))
        scores = np.array([np.sqrt(np.mean(errors**2)), interval_score]) / case.y_test.std()
        return np.log(np.maximum(scores, FLOOR))

    whole = log_scores()
    for name in TERMS:
        with mock.patch.object(constants, name, 0):
            yield name, log_scores() - whole


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=1)
    groups, found = development_cases(parser.parse_args().replicates), defaultdict(list)
    with one_thread():
        for group, problems in groups.items():
            for case in problems:
                for name, ratios in (
                    log_ratios(case, group == "noisy") if np.ptp(case.y) > 0 else ()
                ):
                    found[name, group].append(ratios)
    rows = []
    for name in TERMS:
        changes = [np.mean(found[name, group], axis=0) for group in groups]
        changes.append(np.max([np.max(found[name, group], axis=0) for group in groups], axis=0))
        rows.append([name, *("{:+.1f}, {:+.1f}".format(*100 * np.expm1(c)) for c in changes)])
    headers = [f"{group} ({len(found[name, group])})" for group in groups]
    print(table(["RMSPE, interval score", *headers, "worst case"], rows))


if __name__ == "__main__":
    main()
