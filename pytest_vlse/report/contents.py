"""What a full report shows, for the HTML page and the LaTeX document alike."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from pytest_vlse.analysis.fields import Field
from pytest_vlse.analysis.gate.verdict import Verdict
from pytest_vlse.analysis.leagues import League, leagues
from pytest_vlse.errors import counted, first_few
from pytest_vlse.report.blocks import Table
from pytest_vlse.report.figures.chart import Chart
from pytest_vlse.report.figures.gate import gate_charts
from pytest_vlse.report.figures.heat_map import heat_maps
from pytest_vlse.report.figures.palette import Palette, palette
from pytest_vlse.report.figures.per_function import function_charts
from pytest_vlse.report.figures.suite import rank_charts, time_charts, trait_charts
from pytest_vlse.report.file_names import Stems
from pytest_vlse.report.many_methods import are_many, by_name
from pytest_vlse.report.medians import MedianTable, median_table, scores_in
from pytest_vlse.report.names import function_names
from pytest_vlse.report.summary import Summary
from pytest_vlse.report.text.ranking import (
    distinctive_settings,
    overall_table,
    strata_table,
    title,
)
from pytest_vlse.report.text.remarks import league_remarks

MOST_DRAWN_FUNCTIONS = 150  # more than the whole library


@dataclass(frozen=True)
class Chapter:
    """All that is shown of one league."""

    league: League
    prefix: str  # of its files
    title: str
    settings: str  # those that set it apart from the other leagues
    finding: str
    overall: Table
    strata: Table
    notes: list[str]
    charts: list[Chart]
    functions: dict[str, list[Chart]]
    tables: list[MedianTable]

    @property
    def has_many_methods(self) -> bool:
        return are_many(self.league.methods)

    @property
    def subjects(self) -> str:
        return first_few(function_names(self.league.fields).values(), 3)

    def strata_pieces(self, most: int) -> list[Table]:
        """The strata in tables of at most so many columns of SRR. A crowd takes the rows."""
        if not self.strata.rows:
            return []
        table, keys = (self.strata.turned(), 1) if self.has_many_methods else (self.strata, 2)
        columns = len(table.header) - keys
        return table.pieces(keys, columns, math.ceil(columns / most))


class Contents:
    def __init__(self, summary: Summary, verdict: Verdict | None) -> None:
        self.summary = summary
        self.verdict = verdict
        found = leagues(summary.fields)
        self.looks = palette(found)
        self._stems = Stems()
        self._room = MOST_DRAWN_FUNCTIONS
        self.gate_charts = list(gate_charts(verdict, self.looks, self._stems)) if verdict else []
        self.chapters = [
            self._chapter(league, f"league{index}-" if len(found) > 1 else "", found)
            for index, league in enumerate(found, 1)
        ]

    def charts(self) -> Iterator[Chart]:
        yield from self.gate_charts
        for chapter in self.chapters:
            yield from chapter.charts
            for charts in chapter.functions.values():
                yield from charts

    def _chapter(self, league: League, prefix: str, among: list[League]) -> Chapter:
        order = [row.method for row in league.overall()]
        if are_many(order):
            order = by_name(order)
        facts = self.summary.run.plan.functions
        settings = distinctive_settings(league, among, facts)
        looks = {method: self.looks[method] for method in order}
        functions = _by_function(league)
        drawn = {}
        for name, fields in functions.items():
            if self._room > 0:
                drawn[name] = self._function_charts(prefix, name, fields, looks, settings)
        notes = list(league_remarks(league))
        if len(drawn) < len(functions):
            what = (
                "functions, or sizes of them with so many methods"
                if are_many(order)
                else "functions"
            )
            notes.append(
                f"A report draws at most {MOST_DRAWN_FUNCTIONS} {what}, which "
                f"leaves {len(functions) - len(drawn):,} here with tables only."
            )
        strata = strata_table(league, order, facts)
        overview = self._overview(league, prefix, functions, looks) if drawn else ()
        return Chapter(
            league,
            prefix,
            title(league, "\N{MULTIPLICATION SIGN}"),
            settings,
            _finding(league),
            overall_table(league),
            strata if is_ranked(league) else Table(strata.header, []),
            notes,
            _captioned(overview, settings),
            drawn,
            [
                median_table(self._stems.take(f"{prefix}median-{metric}"), metric, functions, order)
                for metric in scores_in(league.fields)
            ],
        )

    def _function_charts(
        self, prefix: str, name: str, fields: list[Field], looks: Palette, settings: str
    ) -> list[Chart]:
        """A crowd of methods fills a figure at each size."""
        parts = [(name, name, fields)]
        if are_many(looks):
            parts = [(f"{name}-n{f.cell.n}", f"{name}, n = {f.cell.n}", [f]) for f in fields]
        self._room -= len(parts)
        charts: list[Chart] = []
        for file_name, heading, shown in parts:
            stem = self._stems.take(f"{prefix}function-{file_name}")
            charts += function_charts(stem, heading, shown, looks, settings)
        return _captioned(charts, settings)

    def _overview(
        self, league: League, prefix: str, functions: dict[str, list[Field]], looks: Palette
    ) -> Iterator[Chart]:
        if is_ranked(league):
            yield from rank_charts(prefix, league, looks)
        if is_ranked(league) or len(looks) == 1:
            yield from heat_maps(prefix, league, functions, list(looks))
        yield from time_charts(prefix, league, looks)
        if is_ranked(league):
            yield from trait_charts(prefix, league, looks, self.summary.run.plan.functions)


def is_ranked(league: League) -> bool:
    """Whether at least two methods compete on RMSPE."""
    contested = any(len(field.standings.get("rmspe", ())) > 1 for field in league.fields)
    return contested and "rmspe" in scores_in(league.fields)


def with_settings(caption: str, settings: str) -> str:
    return f"{caption} Settings: {settings}." if settings else caption


def _captioned(charts: Iterable[Chart], settings: str) -> list[Chart]:
    return [replace(chart, caption=with_settings(chart.caption, settings)) for chart in charts]


def _by_function(league: League) -> dict[str, list[Field]]:
    names = function_names(league.fields)
    groups = defaultdict(list)
    for field in league.fields:
        groups[names[field.cell.function, field.cell.d]].append(field)
    return dict(groups)


def _finding(league: League) -> str:
    overall = league.overall()
    first, cells = overall[0], counted(len(league.fields), "cell")
    if is_ranked(league):
        leaders = [row.method for row in overall if math.isclose(row.srr, first.srr)]
        outcome = "ranks first" if len(leaders) == 1 else "tie for first"
        score = f"a mean SRR of {first.srr:.2f} out of {2 * len(overall)}"
        return f"{first_few(leaders)} {outcome}, with {score} over {cells}."
    if not scores_in(league.fields):
        return f"No case of {first_few(league.methods)} gave a score."
    if len(overall) == 1 and not math.isnan(first.nse):
        return f"{first.method} has a median NSE of {first.nse:.4g} over {cells}."
    return f"Scores of {first_few(league.methods)} in {cells}, with no ranking on RMSPE."
