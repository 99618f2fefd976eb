"""A league's results as the running text of a paper, with the floats that it refers to."""

from collections.abc import Iterator

from pytest_vlse.report.contents import Chapter
from pytest_vlse.report.figures.chart import Chart
from pytest_vlse.report.latex.escaping import breakable, prose
from pytest_vlse.report.latex.floats import figure, included
from pytest_vlse.report.text.remarks import gap_remarks

_MOST_IN_A_PARAGRAPH = 4  # figures


def results(chapter: Chapter) -> Iterator[str]:
    """Lines of LaTeX. Each figure that supports a finding is in the section; the rest are not."""
    claims, ranking = chapter.claims, f"{chapter.prefix}ranking"
    yield included(f"tables/{ranking}") + "\n"
    if chapter.prefix:
        settings = f" ({chapter.settings})" if chapter.settings not in chapter.title else ""
        yield rf"\textbf{{{breakable(chapter.title + settings)}.}}"
    yield prose(claims.verdict() if claims.is_contested else chapter.finding)
    yield from map(prose, gap_remarks(chapter.league))
    yield rf"Table~\ref{{tab:vlse-{ranking}}} summarizes each method."
    charts = [chart for chart in chapter.charts if chart.finding]
    for start in range(0, len(charts), _MOST_IN_A_PARAGRAPH):
        group = charts[start : start + _MOST_IN_A_PARAGRAPH]
        for chart in group:
            yield _pointing_to(chart)
            if chart is charts[0] and claims.is_contested and claims.few_functions():
                yield prose(claims.few_functions(in_a_paper=True))
        yield ""
        yield from map(figure, group)
    yield ""


def _pointing_to(chart: Chart) -> str:
    return rf"{prose(chart.finding.removesuffix('.'))} (Figure~\ref{{fig:vlse-{chart.name}}})."
