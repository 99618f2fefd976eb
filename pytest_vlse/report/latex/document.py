"""The report as LaTeX: a paper's comparison section, its tables, and a document that shows all."""

from collections.abc import Collection, Iterator

from pytest_vlse.report.contents import Chapter, Contents
from pytest_vlse.report.figures import per_function
from pytest_vlse.report.latex.citations import bibliography
from pytest_vlse.report.latex.escaping import OPENING, breakable, escaped
from pytest_vlse.report.latex.floats import figure, in_turn
from pytest_vlse.report.latex.methods_paragraph import methods_paragraphs
from pytest_vlse.report.latex.tables import function_table, league_tables, median_tables, plain
from pytest_vlse.report.verdicts import group_table, headline

_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=1in]{geometry}
\usepackage{array,booktabs,graphicx}
\usepackage[round]{natbib}
\setlength{\emergencystretch}{3em}
\begin{document}
"""
_CLOSING = r"""\clearpage
\bibliographystyle{plainnat}
\bibliography{references}
\end{document}
"""
_IN_THE_SECTION = ("versus", "ranking")  # The other tables are for an appendix.


def latex_files(contents: Contents, vlse_sources: Collection[str]) -> dict[str, str]:
    """The text of each file, by its path in the report folder.

    `vlse_sources` are the citations by which functions of the Virtual Library are known.
    """
    tables = {"functions": function_table(contents.summary.run.plan.functions)}
    section = [_input("methods"), ""]
    body = [r"\section*{Comparison}", _input("comparison")]
    if verdict := contents.verdict:
        body += [r"\clearpage\section*{Gate}", escaped(headline(verdict))]
        body += [*map(escaped, (*verdict.flaws, *verdict.problems)), ""]
        if shown := [g for g in verdict.groups if g.kind == "suite" or g.finding != "unchanged"]:
            caption = "Each gated score against its baseline: overall, and wherever it changed."
            tables["gate"] = plain(caption, "gate", group_table(shown))
            body.append(_input("tables/gate"))
        body.append(in_turn([figure(chart) for chart in contents.gate_charts]))
    for chapter in contents.chapters:
        own = dict(league_tables(chapter))
        own |= {table.name: median_tables(table, chapter) for table in chapter.tables}
        tables |= own
        leading = [name for name in own if name.removeprefix(chapter.prefix) in _IN_THE_SECTION]
        if chapter is not contents.chapters[0]:
            section.append(r"\clearpage")
        section += _findings(chapter, leading)
        body += _appendix(chapter, [name for name in own if name not in leading])
    body += [r"\clearpage\section*{Functions}", _input("tables/functions")]
    files = {
        "report.tex": _PREAMBLE + "\n".join(body) + "\n" + _CLOSING,
        "methods.tex": methods_paragraphs(contents, vlse_sources),
        "comparison.tex": "\n".join([*section, *map(escaped, contents.remarks)]) + "\n",
        **{f"tables/{name}.tex": text for name, text in tables.items()},
    }
    cited = bibliography("".join(files.values()))
    return {path: OPENING + text for path, text in files.items()} | {"references.bib": cited}


def _input(name: str) -> str:
    return rf"\input{{\vlsedir {name}}}"


def _findings(chapter: Chapter, tables: list[str]) -> Iterator[str]:
    """A league's paragraph of results, with the tables and figures that the page leads with."""
    claims = chapter.claims
    charts = [chart for chart in chapter.charts if not chart.is_folded]
    if chapter.prefix:
        yield rf"\textbf{{{breakable(chapter.title)}.}}"
    yield escaped(chapter.finding)
    if claims.is_contested:
        yield escaped(claims.effect())
        yield rf"Table~\ref{{tab:vlse-{chapter.prefix}versus}} gives the ratio to each rival."
    yield rf"Table~\ref{{tab:vlse-{chapter.prefix}ranking}} summarizes each method."
    if charts:
        first, last = (rf"\ref{{fig:vlse-{chart.name}}}" for chart in (charts[0], charts[-1]))
        yield f"See also Figure~{first}." if first == last else f"See also Figures~{first}--{last}."
    yield from map(escaped, chapter.notes)
    yield ""
    yield from (_input(f"tables/{name}") for name in tables)
    yield from map(figure, charts)


def _appendix(chapter: Chapter, tables: list[str]) -> Iterator[str]:
    yield rf"\clearpage\section*{{\raggedright In detail. {breakable(chapter.title)}}}"
    if chapter.functions:
        yield escaped(per_function.KEY) + "\n"
    folded = [chart for chart in chapter.charts if chart.is_folded]
    single = [chart for charts in chapter.functions.values() for chart in charts]
    yield in_turn([figure(chart) for chart in (*folded, *single)])
    for index, name in enumerate(tables):
        if index % 3 == 0:
            yield r"\clearpage"
        yield _input(f"tables/{name}")
