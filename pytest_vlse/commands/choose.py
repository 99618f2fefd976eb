"""`vlse choose`: which built-in emulator suits a table of runs."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import compress
from pathlib import Path

import numpy as np
from tqdm import tqdm

from pytest_vlse import methods
from pytest_vlse.analysis.choice import Choice, Standing, choose
from pytest_vlse.analysis.failed_runs import suspects
from pytest_vlse.analysis.fields import EXCELLENT_NSE, POOR_NSE
from pytest_vlse.arrays import sd_of
from pytest_vlse.commands import table_flags
from pytest_vlse.errors import InputError, counted, first_few, unknown_name
from pytest_vlse.functions import Dataset
from pytest_vlse.report.blocks import as_text
from pytest_vlse.report.choice import Details, choice_blocks
from pytest_vlse.study import models
from pytest_vlse.study.cross_validation import CrossValidation, Validated

_CANDIDATES = methods.built_in("emulator")
_DEFAULTS = ("mean", "linear", "gp", "gp_nugget", "tgp", "bass", "cgp", "bayes_gp")
_MOST = 0.75  # of the squared error


def declare(parser: ArgumentParser) -> None:
    option = parser.add_argument
    option("table", type=Path, help="a workbook or text table, with a row for each run")
    option("--output", required=True, metavar="COLUMN", help="the column to predict")
    table_flags.declare(parser)
    option("--emulators", metavar="NAME,...", help=f"default: {','.join(_DEFAULTS)}")
    option(
        "--min-nse",
        type=float,
        default=POOR_NSE,
        metavar="NSE",
        help="the share of the output's variance that is good enough (default: %(default)s)",
    )
    option("--repeats", type=int, help="of the cross-validation (default: 5, fewer past 100 runs)")
    option("--seed", type=int, default=0, help="of the folds and the fits (default: 0)")


def run(arguments: Namespace) -> int:
    names = _names(arguments.emulators)
    if not 0 <= arguments.min_nse < 1:
        raise InputError(f"--min-nse must be at least 0 and below 1; got {arguments.min_nse:g}.")
    reading = table_flags.reading(arguments)
    dataset = Dataset.each_from_file(arguments.table, [arguments.output], reading)[0]
    plan = CrossValidation(dataset, arguments.repeats, arguments.seed)
    print(as_text(_description(dataset, plan)), end="\n\n", flush=True)

    candidates = {name: methods.build(name) for name in names}
    _compile(candidates)
    results, choice = _contest(plan, candidates, arguments.min_nse)
    doubt = _failed_runs(dataset, candidates, _best(choice).error * plan.sd, arguments.seed)
    details = {
        name: Details(
            code=repr(candidates[name]),
            coverage=float(np.average(own.coverage, weights=plan.sizes)),
            seconds=float(np.median(own.seconds)),
            failure=own.failure,
        )
        for name, own in results.items()
    }
    print(as_text(choice_blocks(choice, details, plan.sd, arguments.min_nse, doubt)))
    return int(choice.outcome == "none fitted")


def _contest(
    plan: CrossValidation, candidates: Mapping[str, object], least_nse: float
) -> tuple[dict[str, Validated], Choice]:
    fits = len(candidates) * plan.sizes.size
    with tqdm(total=fits, unit="fit", leave=False, disable=None) as bar:
        validated = plan.validate(list(candidates.values()), bar.update)
    results = dict(zip(candidates, validated, strict=True))
    return results, choose({n: own.errors for n, own in results.items()}, plan.sizes, least_nse)


def _best(choice: Choice) -> Standing:
    return min(choice.standings, key=lambda standing: np.nan_to_num(standing.error, nan=np.inf))


def _failed_runs(
    dataset: Dataset, candidates: Mapping[str, object], error: float, seed: int
) -> str:
    """Name the odd outputs, if most of the best emulator's squared error goes when they do.

    Their own residuals would not tell: a few runs hold most of the error in ordinary tables too,
    and a failed run spoils the predictions of its neighbours.
    """
    x, y, odd = dataset.to_unit(dataset.x), dataset.y, suspects(dataset.y)
    if not odd.any() or not 1 - (error / sd_of(y)) ** 2 < EXCELLENT_NSE:
        return ""
    try:
        plan = CrossValidation(Dataset(dataset.name, x[~odd], y[~odd]), 1, seed)
    except InputError:  # The other runs are too few, or all alike.
        return ""
    best = _best(_contest(plan, candidates, 0)[1])
    without = best.error * plan.sd
    if not without < error * np.sqrt((1 - _MOST) / np.mean(~odd)):
        return ""
    # Where the output has a true floor or ceiling, the other runs point to it or past it.
    expected = methods.build(best.name).fit(x[~odd], y[~odd]).predict(x[odd]).clip(y.min(), y.max())
    if np.median(abs(expected - y[odd])) <= 2 * without:
        return ""
    rows = (
        f"row {row} ({value:.10g})"
        for row, value in compress(zip(dataset.rows, y, strict=True), odd)
    )
    return (
        f"First check {dataset.output} in {first_few(rows, 20)}.\n"
        f"Most of the error comes from there: the other runs alone give an RMSPE of {without:.3g}, "
        f"not {error:.3g}.\nDelete or correct any run that failed, then choose again."
    )


def _names(given: str | None) -> list[str]:
    if given is None:
        return list(_DEFAULTS)
    wanted = {name.strip().lower() for name in given.split(",")}
    if unknown := sorted(wanted - _CANDIDATES.keys()):
        raise unknown_name("emulator", unknown[0], _CANDIDATES)
    # The mean is always there, so that a lone emulator has something to beat.
    return [name for name in _CANDIDATES if name in wanted | {"mean"}]


def _description(dataset: Dataset, plan: CrossValidation) -> Iterator[str]:
    yield f"Output: {dataset.output}, in {counted(len(dataset.y), 'run')}"
    yield f"Inputs ({dataset.d}): {', '.join(dataset.inputs)}"
    yield from dataset.notes
    if repeated := len(dataset.y) - 1 - int(dataset.sites.max()):
        yield f"Duplicates of another run's inputs, kept in its fold: {counted(repeated, 'run')}"
    yield f"Cross-validation: {plan.folds} folds, {counted(plan.repeats, 'repeat')}"


def _compile(candidates: Mapping[str, object]) -> None:
    """Warm the emulators up, saying so for each that Numba does not find in its cache."""
    from numba.core import event  # Imported late, so that a bad table is refused sooner.

    class Announcer(event.Listener):
        def __init__(self, name: str) -> None:
            self.message = f"Compiling {name}; later runs will skip this.\n"

        def on_start(self, _: object) -> None:
            print(self.message, end="", file=sys.stderr, flush=True)
            self.message = ""

        def on_end(self, _: object) -> None:
            """The next line shows that it has ended."""

    for name, emulator in candidates.items():
        # A fault here recurs in the first fold, where it is reported.
        with event.install_listener("numba:compile", Announcer(name)), suppress(Exception):
            models.prepare(emulator, 0)
