"""`AutoGP` on real simulators: `python benchmarks/auto_real.py [PART...]`.

Prints a Markdown table, and exits with 1 if a figure is past its bound. Errors are relative to
those of the first edition of `AutoGP` on the same runs, which are stored in `data/`.
"""

import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from auto import cases, halves
from auto.parts import run_parts
from auto_gp import FLOOR, check
from peers.sheet import Sheet
from scipy.stats import gmean

from pytest_vlse.emulators import GP, AutoGP, RobustGP

FIRST_EDITION = Path(__file__).parent / "data" / "auto_first_edition.csv"
HALVES = {"development": halves.REAL_DEVELOPMENT, "held out": halves.REAL_HELD_OUT}
STOCHASTIC = ("gillespie_sirs", "social_care_abm")


def groups() -> Iterator[tuple[str, Iterable[cases.Case]]]:
    """The cases for which the first edition's errors are stored."""
    for half, names in HALVES.items():
        yield f"{half}, 10d", cases.of_real(names, splits=10)
        yield f"{half}, 500 runs", cases.of_real(names, splits=4, runs=500)
    for runs in (5, 10):
        yield f"library held out, {runs}d", cases.of_functions(cases.library(True), runs, 5)


def measure(model: object, problems: list[cases.Case]) -> pd.DataFrame:
    """For each case: the RMSPE over the output's sd, and the CPU time to fit and predict."""
    rows = []
    model.warm_up()
    for case in problems:
        start = time.process_time()
        mean = model.fit(case.x, case.y).predict(case.x_test, return_std=True)[0]
        seconds = time.process_time() - start
        rmspe = max(np.sqrt(np.mean(((mean - case.y_test) / case.y_test.std()) ** 2)), FLOOR)
        coverage = np.nan
        if isinstance(model, AutoGP):
            lower, upper = model.predict_interval(case.x_test)
            coverage = np.mean((lower <= case.y_test) & (case.y_test <= upper))
        rows.append((case.name, rmspe, coverage, seconds))
    return pd.DataFrame(rows, columns=["name", "rmspe", "coverage", "seconds"])


def errors(sheet: Sheet) -> None:
    """Error, coverage and time. Each simulator's coverage is a mean over its splits."""
    stored = pd.read_csv(FIRST_EDITION)
    for group, problems in groups():
        problems = list(problems)
        ours, peer = (measure(model, problems) for model in (AutoGP(0), RobustGP(nugget=True)))
        before = stored[stored.group == group].reset_index()
        assert before.name.equals(ours.name), "The stored errors are of other cases."
        label, most = f"{group} ({ours.name.nunique()})", 1 if "library" in group else 0.9
        ratios = (ours.rmspe / before.rmspe).groupby(ours.name).agg(gmean)
        print(label, ratios.round(2).to_dict() if most < 1 else "", file=sys.stderr)
        check(sheet, label, "RMSPE / the first edition's", gmean(ratios), 0, most)
        sheet.add(label, "RMSPE / RobustGP's", f"{gmean(ours.rmspe / peer.rmspe):.2f}", "", True)
        check(sheet, label, "time / RobustGP's", gmean(ours.seconds / peer.seconds), 0, 5)
        coverage = ours[~ours.name.isin(STOCHASTIC)].groupby("name").coverage.mean()
        check(sheet, label, "90% coverage, median", coverage.median(), 0.87, 0.93)
        least = 0.7 if "library" in group else 0.8
        check(sheet, label, "tenth percentile", coverage.quantile(0.1), least, 1)


def bad_fits(sheet: Sheet) -> None:
    for half, names in HALVES.items():
        problems = [*cases.of_real(names, splits=20), *cases.of_real(names, splits=4, runs=500)]
        models = AutoGP(0), GP(nugget=True, random_state=0)
        ours, peer = (measure(model, problems) for model in models)
        ratios, label = ours.rmspe / peer.rmspe, f"{half} ({len(problems)} splits)"
        print(label, ours.name[ratios > 2].tolist(), file=sys.stderr)
        check(sheet, label, "share over twice GP(nugget=True)'s", (ratios > 2).mean(), 0, 0.005)
        sheet.add(label, "the worst", f"{ratios.max():.2f}", "", True)


def few_runs(sheet: Sheet) -> None:
    """Three runs for every four inputs."""
    for half, names in HALVES.items():
        problems = [
            case._replace(x=case.x[:n], y=case.y[:n])
            for case in cases.of_real(names, splits=5)
            if (n := 3 * case.x.shape[1] // 4) >= 8
        ]
        coverage = measure(AutoGP(0), problems).groupby("name").coverage.mean()
        label = f"{half}, more inputs than runs ({len(coverage)})"
        check(sheet, label, "90% coverage, least", coverage.min(), 0.7, 1)


def two_runs_an_input(sheet: Sheet) -> None:
    """With 2.2 runs an input, flexible members have about as many parameters as there are runs."""
    problems = [
        case._replace(x=case.x[:n], y=case.y[:n])
        for names in HALVES.values()
        for case in cases.of_real(names, splits=2)
        if (n := int(2.2 * case.x.shape[1])) >= 13
    ]
    coverage = measure(AutoGP(0), problems).groupby("name").coverage.mean()
    label = f"2.2 runs an input ({len(coverage)})"
    check(sheet, label, "90% coverage, median", coverage.median(), 0.87, 0.93)
    check(sheet, label, "90% coverage, tenth percentile", coverage.quantile(0.1), 0.8, 1)


if __name__ == "__main__":
    sys.exit(run_parts(__doc__, [errors, bad_fits, few_runs, two_runs_an_input]))
