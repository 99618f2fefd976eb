"""The results as Markdown: measured figures, and each model's fits by case."""

import sys
from collections.abc import Iterable, Sequence

import pandas as pd
from scipy.stats import gmean

from peers.cases import CASES
from peers.measuring import by_case, ratios


class Sheet:
    def __init__(self) -> None:
        self.rows: list[tuple[str, str, str]] = []
        self.all_met = True
        self.fits: dict[str, pd.DataFrame] = {}

    def add(self, ours: str, figure: str, measured: str, target: str, met: bool) -> None:
        self.rows.append((ours, figure, measured))
        if target and not met:
            self.all_met = False
            print(f"{ours}: {figure} is {measured}, and should be {target}.", file=sys.stderr)

    def error(self, ours: str, peer: str, by_cases: pd.Series, most: float | None = None) -> None:
        """Add our RMSPE as a multiple of a peer's."""
        ratio = gmean(by_cases)
        target, met = (f"at most {most}", ratio <= most) if most else ("", True)
        self.add(ours, f"RMSPE / {peer}", f"{ratio:.2f}", target, met)

    def speed(self, ours: str, peer: str, by_cases: pd.Series, least: float | None = None) -> None:
        """Add a peer's time as a multiple of ours."""
        ratio = gmean(by_cases)
        target, met = (f"at least {least}", ratio >= least) if least else ("", True)
        self.add(ours, f"speed / {peer}", f"{ratio:.1f}", target, met)

    def errors_of(self, ours: str, peer: str) -> pd.Series:
        return ratios(self.fits[ours].rmspe, self.fits[peer].rmspe)

    def speeds_of(self, ours: str, peer: str) -> pd.Series:
        return ratios(self.fits[peer].seconds, self.fits[ours].seconds)

    def figures(self) -> str:
        return table(("emulator", "figure", "measured"), self.rows)

    def markdown(self) -> str:
        heading = ("model", "fits", *CASES, "90% coverage", "ms a fit")
        return f"{self.figures()}\n\n{table(heading, map(self._summary, self.fits))}"

    def _summary(self, model: str) -> list[str]:
        fits = self.fits[model]
        errors = (f"{error:.3g}" for error in by_case(fits.rmspe)[list(CASES)])
        coverage = fits.coverage.groupby("case").mean().mean()
        milliseconds = 1000 * gmean(by_case(fits.seconds))
        return [model, str(len(fits)), *errors, f"{coverage:.2f}", f"{milliseconds:,.1f}"]


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (heading, ["---"] * len(heading), *rows))
