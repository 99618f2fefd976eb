"""The ranking, as the terminal and summary.md show it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from pytest_vlse.analysis.fields import EXCELLENT_NSE, POOR_NSE, Field
from pytest_vlse.analysis.leagues import League, fixed_designs, leagues, mean_standing
from pytest_vlse.errors import counted, first_few
from pytest_vlse.report.blocks import Block, Heading, Table, number
from pytest_vlse.report.crowds import is_crowd
from pytest_vlse.report.narrow import fitted
from pytest_vlse.results.record import Record, Settings
from pytest_vlse.results.run import FunctionFacts

_MOST_CELL_ROWS = 40
_MARKS = {
    "excellent": (f"every median NSE is {EXCELLENT_NSE} or more", "no practical difference"),
    "poor": (f"every median NSE is below {POOR_NSE}", "the winner is only the least bad"),
}


def ranking_blocks(
    fields: Sequence[Field], functions: Sequence[FunctionFacts], *, every_cell: bool
) -> Iterator[Block]:
    for league in leagues(fields):
        order = [row.method for row in league.overall()]
        yield Heading(title(league))
        yield overall_table(league)
        if len(order) > 1:
            yield (
                f"SRR ranks by RMSPE, from 1 (always last) to {2 * len(order)} (always first). "
                "NSE, coverage and time are medians."
            )
            if strata := [fields for _, fields in _strata(league, functions)]:
                yield from fitted(strata_table(league, order, functions), 2, _srr(strata, order))
        if every_cell or len(league.fields) <= _MOST_CELL_ROWS:
            cells = [[field] for field in league.fields]
            yield from fitted(_cell_table(league, order), 1, _srr(cells, order))
            if is_crowd(order):
                yield "summary.csv and vlse report show every method in every cell."
        else:
            yield f"summary.md, or pytest -v, lists all {len(league.fields):,} cells."
        yield from practical_meaning(league)
        if fixed := fixed_designs(league.fields):
            yield (
                f"The same design in every replicate: {first_few(fixed)}. "
                "Its replicates differ only in their test sets, so their spread is understated."
            )


def is_grid(league: League) -> bool:
    """Whether every function was run at every size."""
    runs = {(field.cell.function, field.cell.d, field.size) for field in league.fields}
    return len(runs) == len({run[:2] for run in runs}) * len(league.by_size())


def title(league: League, times: str = "x") -> str:
    functions = {(field.cell.function, field.cell.d) for field in league.fields}
    counts = sorted({len(field.replicates) for field in league.fields})
    replicates = counted(counts[-1], "replicate")
    if len(counts) > 1:
        replicates = f"{counts[0]} to {replicates}"
    grid = counted(len(functions), "function")
    if is_grid(league):
        grid += f" {times} {counted(len(league.by_size()), 'size')}"
    else:
        grid = f"{counted(len(league.fields), 'cell')} of {grid}"
    chosen = describe_settings(league.settings)
    heading = f"{league.settings.compare.capitalize()}: {grid} {times} {replicates}"
    return f"{heading} ({chosen})" if chosen else heading


def describe_settings(settings: Settings) -> str:
    """The settings that are not the marker's defaults."""
    usual = Settings(0)
    if settings.compare == "designs":
        usual = Settings(0, "designs", design="", emulator="gp", extrapolate=True)
    return ", ".join(
        f"{name}={getattr(settings, name)}"
        for name in Settings.__struct_fields__
        if name != "test_size" and getattr(settings, name) != getattr(usual, name)
    )


def distinctive_settings(
    league: League, among: Sequence[League], functions: Sequence[FunctionFacts]
) -> str:
    """The settings in which another league of the same kind differs, defaults included."""
    settings = league.settings
    others = [other.settings for other in among if other.settings.compare == settings.compare]
    idle = ("design", "extrapolate") if all(stored_runs(league, functions)) else ()
    return ", ".join(
        f"{name}={getattr(settings, name)}"
        for name in Settings.__struct_fields__
        if name not in idle and any(getattr(s, name) != getattr(settings, name) for s in others)
    )


def stored_runs(league: League, functions: Sequence[FunctionFacts]) -> list[bool]:
    """For each cell, whether its data are rows of a table."""
    tables = {(facts.function, facts.d) for facts in functions if facts.stored}
    return [(field.cell.function, field.cell.d) in tables for field in league.fields]


def function_names(fields: Sequence[Field]) -> dict[tuple[str, int], str]:
    """What to call each function and d: the d shows only where it tells two apart."""
    functions = dict.fromkeys((field.cell.function, field.cell.d) for field in fields)
    uses = Counter(name for name, _ in functions)
    return {(name, d): name if uses[name] == 1 else f"{name} (d={d})" for name, d in functions}


def overall_table(league: League) -> Table:
    overall = league.overall()
    ranked = len(overall) > 1
    time = "design time" if league.settings.compare == "designs" else "time"
    columns = {
        "method": [row.method for row in overall],
        "SRR": [number(row.srr if ranked else None, ".2f") for row in overall],
        "best": [number(row.best if ranked else None, ".0%") for row in overall],
        "NSE": [_nse(row.nse) for row in overall],
        f"{league.settings.level * 100:g}% coverage": [number(r.coverage, ".0%") for r in overall],
        time: [_duration(row.seconds) for row in overall],
    }
    if any(row.failures for row in overall):
        columns["failed"] = [str(row.failures) for row in overall]
    return Table(list(columns), list(zip(*columns.values(), strict=True)))


def strata_table(league: League, order: list[str], functions: Sequence[FunctionFacts]) -> Table:
    """Mean SRR by size, dimension and trait, leaving out strata that hold every cell."""
    rows = [
        [name, str(len(fields)), *(number(mean_standing(fields, m), ".2f") for m in order)]
        for name, fields in _strata(league, functions)
    ]
    return Table(["SRR where", "cells", *order], rows)


def practical_meaning(league: League) -> Iterator[str]:
    names = function_names(league.fields)
    for mark, (fact, inference) in _MARKS.items():
        meaning = f"{fact}, so {inference}" if len(league.methods) > 1 else fact
        if marked := [_cell_name(field, names) for field in league.fields if field.mark == mark]:
            share = f"{len(marked)} of {counted(len(league.fields), 'cell')}"
            yield f"All {mark} in {share} ({first_few(marked, 3)}): {meaning}."


def warning_blocks(records: Sequence[Record], most: int = 8) -> Iterator[Block]:
    counts: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for record in records:
        for text, count in record.warnings.items():
            counts[record.method, text].append(count)
    if counts:
        yield Heading(counted(sum(map(sum, counts.values())), "warning") + " from the methods")
    for (method, text), cases in sorted(counts.items(), key=lambda item: -sum(item[1]))[:most]:
        yield f"{method}, {sum(cases):,} in {counted(len(cases), 'case')}: {text}"
    if len(counts) > most:
        yield f"The journal holds {counted(len(counts) - most, 'more kind')}."


def _strata(league: League, functions: Sequence[FunctionFacts]) -> list[tuple[str, list[Field]]]:
    strata = [
        *((f"size {size}", fields) for size, fields in league.by_size().items()),
        *league.by_dimension().items(),
        *league.by_trait(functions).items(),
    ]
    return [(name, fields) for name, fields in strata if len(fields) < len(league.fields)]


def _srr(groups: list[list[Field]], order: list[str]) -> list[list[float]]:
    return [[mean_standing(fields, method) for method in order] for fields in groups]


def _cell_name(field: Field, names: dict[tuple[str, int], str]) -> str:
    return f"{names[field.cell.function, field.cell.d]}-{field.size}"


def _cell_table(league: League, order: list[str]) -> Table:
    names = function_names(league.fields)
    ranked = len(order) > 1
    rows = []
    for field in league.fields:
        standings = [field.standings.get("rmspe", {}).get(method) for method in order]
        entries = [
            f"{number(s.median)}{f' ({s.srr:.1f})' * ranked}" if s else "-" for s in standings
        ]
        rows.append([_cell_name(field, names), *entries, field.mark and f"all {field.mark}"])
    return Table([f"median RMSPE{' (SRR)' * ranked}", *order, ""], rows)


def _nse(value: float) -> str:
    return number(value, ".3g" if value < -10 else ".4f")


def _duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.{2 if seconds < 0.001 else 1}f} ms"
    return f"{seconds:.2f} s" if seconds >= 1 else "-"
