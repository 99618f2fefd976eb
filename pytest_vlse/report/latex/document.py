"""The report as LaTeX: tables and a methods paragraph to input, and a document that shows all."""

from collections.abc import Collection, Iterator, Sequence

from pytest_vlse.report import medians
from pytest_vlse.report.blocks import Table
from pytest_vlse.report.contents import Chapter, Contents, is_ranked, with_settings
from pytest_vlse.report.figures import per_function
from pytest_vlse.report.figures.chart import Chart
from pytest_vlse.report.latex.citations import SOURCES, bibliography
from pytest_vlse.report.latex.escaping import (
    OPENING,
    breakable,
    escaped,
    longtable,
    numeric,
    row,
    wrapped,
)
from pytest_vlse.report.latex.methods_paragraph import methods_paragraphs
from pytest_vlse.report.medians import Entry, MedianTable
from pytest_vlse.report.verdicts import group_table, headline
from pytest_vlse.results.run import FunctionFacts

_MOST_MEDIAN_COLUMNS = 4  # methods across one page
_MOST_RANK_COLUMNS = 6
_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=1in]{geometry}
\usepackage{array,booktabs,graphicx,longtable}
\usepackage[round]{natbib}
\setlength{\emergencystretch}{3em}
\begin{document}
"""
_CLOSING = r"""\bibliographystyle{plainnat}
\bibliography{references}
\end{document}
"""


def latex_files(contents: Contents, vlse_sources: Collection[str]) -> dict[str, str]:
    """The text of each file, by its path in the report folder.

    `vlse_sources` are the citations by which functions of the Virtual Library are known.
    """
    methods = methods_paragraphs(contents, vlse_sources)
    tables = {"functions": _functions(contents.summary.run.plan.functions)}
    body = [r"\section*{Methods}", r"\input{methods}", r"\input{tables/functions}"]
    if verdict := contents.verdict:
        body += [r"\clearpage\section*{Gate}", escaped(headline(verdict))]
        body += [*map(escaped, (*verdict.flaws, *verdict.problems)), ""]
        if shown := [g for g in verdict.groups if g.kind == "suite" or g.finding != "unchanged"]:
            caption = "Each gated score against its baseline: overall, and wherever it changed."
            tables["gate"] = _plain(caption, "gate", group_table(shown), [0.21, 0.13, 0.19])
            body.append(r"\input{tables/gate}")
        body += map(_figure, contents.gate_charts)
    for chapter in contents.chapters:
        ranks = dict(_rank_tables(chapter))
        scores = {table.name: "\n".join(_medians(table, chapter)) for table in chapter.tables}
        tables |= ranks | scores
        body += _chapter(chapter, ranks, scores)
    files = {
        "report.tex": _PREAMBLE + "\n".join(body) + "\n" + _CLOSING,
        "methods.tex": methods,
        **{f"tables/{name}.tex": text for name, text in tables.items()},
    }
    cited = bibliography("".join(files.values()))
    return {path: OPENING + text for path, text in files.items()} | {"references.bib": cited}


def _chapter(chapter: Chapter, ranks: Collection[str], scores: Collection[str]) -> Iterator[str]:
    yield rf"\clearpage\section*{{\raggedright {breakable(chapter.title)}}}"
    yield escaped(" ".join([chapter.finding, *chapter.notes])) + "\n"
    yield from (rf"\input{{tables/{name}}}" for name in ranks)
    yield from map(_figure, chapter.charts)
    if scores:
        yield r"\clearpage\subsection*{Each function}"
        yield escaped(per_function.KEY) + "\n"
        for charts in chapter.functions.values():
            yield from map(_figure, charts)
            yield r"\clearpage"
        yield r"\subsection*{Medians}"
        yield from (rf"\input{{tables/{name}}}" for name in scores)


def _figure(chart: Chart) -> str:
    size = r"width=\linewidth,height=0.85\textheight,keepaspectratio"
    return (
        r"\begin{figure}[!htbp]\centering"
        f"\n\\includegraphics[{size}]{{figures/{chart.name}.pdf}}\n"
        rf"\caption{{{escaped(chart.caption)}}}\label{{fig:vlse-{chart.name}}}"
        "\n\\end{figure}"
    )


def _rank_tables(chapter: Chapter) -> Iterator[tuple[str, str]]:
    caption = f"{breakable(chapter.title)}. NSE, coverage and time are medians over all cases."
    if is_ranked(chapter.league):
        caption += " SRR is the mean over cells, on RMSPE; best is the share of cases won."
    name = f"{chapter.prefix}ranking"
    yield name, _plain(caption, name, chapter.overall, [0.3])
    if chapter.strata.rows:
        name = f"{chapter.prefix}strata"
        yield name, "\n".join(_strata(name, chapter))


def _plain(caption: str, label: str, table: Table, shares: Sequence[float]) -> str:
    """`shares` are the widths of the text columns."""
    texts = table.text_columns
    columns = "".join(map(wrapped, shares)) + "r" * (len(table.header) - texts)
    rows = (row([*map(breakable, r[:texts]), *map(numeric, r[texts:])]) for r in table.rows)
    return longtable(caption, label, columns, [*map(escaped, table.header)], rows)


def _strata(name: str, chapter: Chapter) -> Iterator[str]:
    caption = "Mean SRR on RMSPE by design size, dimension and trait."
    caption = escaped(with_settings(caption, chapter.settings))
    keys = [wrapped(0.27)] if chapter.has_many_methods else [wrapped(0.2), "r"]
    most = (
        _MOST_MEDIAN_COLUMNS if chapter.has_many_methods else _MOST_RANK_COLUMNS
    )  # traits are long words
    for index, table in enumerate(chapter.strata_pieces(most)):
        count = len(table.header) - len(keys)
        columns = "".join(keys) + wrapped(min(0.72 / count, 0.18), "left") * count
        rows = (row([breakable(first), *map(numeric, rest)]) for first, *rest in table.rows)
        header = ["", *map(breakable, table.header[1:])]
        yield longtable(caption, _label(name, index), columns, header, rows)


def _medians(table: MedianTable, chapter: Chapter) -> Iterator[str]:
    caption = f"Median (IQR) of {table.score} over the replicates."
    if len(table.methods) > 1:
        caption += f" {medians.KEY}"
    caption = escaped(with_settings(caption, chapter.settings))
    return (_methods_down if chapter.has_many_methods else _methods_across)(table, caption)


def _methods_across(table: MedianTable, caption: str) -> Iterator[str]:
    tested = table.tested
    for label, part in _parts(table.name, len(table.methods), _MOST_MEDIAN_COLUMNS):
        methods = table.methods[part]
        share = min(0.688 / len(methods), 0.21)
        columns = wrapped(0.18) + "r" + wrapped(share, "left") * len(methods) + "r" * tested
        rows: list[str] = []
        previous = None
        for line in table.rows:
            opens = line.function != previous
            cells = [breakable(line.function) * opens, line.n, *map(_entry, line.entries[part])]
            space = r"\addlinespace " if opens and rows else ""
            rows.append(space + row(cells + [numeric(line.p)] * tested))
            previous = line.function
        header = ["function", "$n$", *map(breakable, methods), *["$p$"] * tested]
        yield longtable(caption, label, columns, header, rows)


def _methods_down(table: MedianTable, caption: str) -> Iterator[str]:
    for label, part in _parts(table.name, len(table.rows), _MOST_MEDIAN_COLUMNS):
        cells = table.rows[part]
        rows = [
            row([breakable(method), *(_entry(cell.entries[index]) for cell in cells)])
            for index, method in enumerate(table.methods)
        ]
        if table.tested:
            rows.append(r"\midrule " + row(["$p$", *(numeric(cell.p) for cell in cells)]))
        header = ["method", *(rf"{breakable(c.function)}, \mbox{{$n$ = {c.n}}}" for c in cells)]
        columns = wrapped(0.29) + wrapped(0.175, "left") * len(cells)
        yield longtable(caption, label, columns, header, rows)


def _parts(name: str, count: int, most: int) -> Iterator[tuple[str, slice]]:
    """Split columns over several tables, each with a label of its own."""
    for index, start in enumerate(range(0, count, most)):
        yield _label(name, index), slice(start, start + most)


def _label(name: str, index: int) -> str:
    return f"{name}:{index + 1}" if index else name


def _entry(entry: Entry) -> str:
    text = rf"\textbf{{{numeric(entry.text)}}}" if entry.best else numeric(entry.text)
    return rf"{text} \mbox{{\emph{{{entry.failures} failed}}}}" if entry.failures else text


def _functions(functions: Sequence[FunctionFacts]) -> str:
    rows = []
    for facts in sorted(functions, key=lambda facts: (facts.d, facts.function)):
        sources = [
            rf"\citet{{{SOURCES[source]}}}" if source in SOURCES else breakable(source)
            for source in facts.source.split("; ")
        ]
        traits = escaped(", ".join(facts.traits))
        rows.append(row([breakable(facts.function), str(facts.d), traits, "; ".join(sources)]))
    columns = wrapped(0.24) + "r" + wrapped(0.36) * 2
    header = ["function", "$d$", "traits", "source"]
    return longtable("The test functions.", "functions", columns, header, rows)
