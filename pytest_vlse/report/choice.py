"""The ranking and the verdict of `vlse choose`."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pytest_vlse.analysis.choice import ALPHA, Choice, Standing
from pytest_vlse.analysis.fields import EXCELLENT_NSE
from pytest_vlse.report.blocks import Block, Command, Table, number

_LOW_COVERAGE = 0.75


class Details(NamedTuple):
    """What is known of an emulator beside its standing."""

    code: str
    coverage: float
    seconds: float
    failure: str


def choice_blocks(
    choice: Choice,
    details: Mapping[str, Details],
    output_sd: float,
    least_nse: float,
    doubt: str = "",
) -> Iterator[Block]:
    yield Table(
        ["emulator", "SRR", "RMSPE", "NSE", "90% coverage", "seconds", "p"],
        [_row(standing, details[standing.name], output_sd) for standing in choice.standings],
    )
    yield (
        f"SRR ranks by RMSPE, from 1 (always last) to {2 * len(details)} (always first). "
        f"p below {ALPHA}: clearly behind the first."
    )
    for name, known in details.items():
        if known.failure:
            yield f"{name} could not be fitted, and ranks last: {known.failure}"
    yield f"\n{doubt}\n" if doubt else ""
    yield from _verdict(choice, least_nse)
    if choice.contenders:
        first = next(standing for standing in choice.standings if standing.nse >= least_nse)
        known = details[first.name]
        yield (
            f"Expect errors of about {first.error * output_sd:.3g} from {first.name}, "
            f"where the output's sd is {output_sd:.3g}."
        )
        if known.coverage < _LOW_COVERAGE:
            yield (
                "Its 90% intervals are too narrow for new runs: they held only "
                f"{known.coverage:.0%} of the held-out ones."
            )
        yield Command(f"To use {first.name}", f"pytest_vlse.emulators.{known.code}.fit(x, y)")


def _row(standing: Standing, known: Details, output_sd: float) -> list[str]:
    if known.failure:
        return [standing.name, number(standing.srr, ".1f"), "failed", *"----"]
    return [
        standing.name,
        number(standing.srr, ".1f"),
        number(standing.error * output_sd),
        _nse(standing),
        number(known.coverage, ".0%"),
        number(known.seconds, ".3f"),
        "<0.001" if standing.p < 0.001 else number(standing.p, ".3f"),
    ]


def _nse(standing: Standing) -> str:
    return number(standing.nse, ".4f" if standing.nse > -10 else ".3g")


def _verdict(choice: Choice, least_nse: float) -> Iterator[str]:
    leader = choice.standings[0]
    match choice.outcome:
        case "none fitted":
            yield "No emulator could be fitted."
        case "none good enough":
            best = max(choice.standings, key=lambda standing: standing.nse)
            yield (
                f"None is good enough: the best NSE is {_nse(best)} ({best.name}), "
                f"below {least_nse:g}."
            )
            yield "Add runs, check that no input is missing, or transform the output."
        case "too close":
            names = ", ".join(standing.name for standing in choice.contenders)
            yield f"Too close to call: {names}. These runs do not show {leader.name} to be better."
        case "winner":
            yield f"The winner is {leader.name}: it is clearly ahead of every other."
    if choice.contenders:
        others = [standing for standing in choice.standings if standing not in choice.contenders]
        if excellent := [standing.name for standing in others if standing.nse >= EXCELLENT_NSE]:
            yield f"Behind, but with an NSE of {EXCELLENT_NSE} or more: {', '.join(excellent)}."
