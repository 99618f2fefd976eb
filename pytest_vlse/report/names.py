"""What reports call functions, cells and settings."""

from collections import Counter
from collections.abc import Mapping, Sequence

from pytest_vlse.analysis.fields import Field
from pytest_vlse.analysis.leagues import League
from pytest_vlse.results.record import Cell
from pytest_vlse.settings import tag


def function_names(fields: Sequence[Field]) -> dict[tuple[str, int], str]:
    """What to call each function and d: the d shows only where it tells two apart."""
    functions = dict.fromkeys((field.cell.function, field.cell.d) for field in fields)
    uses = Counter(name for name, _ in functions)
    return {(name, d): name if uses[name] == 1 else f"{name} (d={d})" for name, d in functions}


def cell_names(league: League) -> dict[Cell, str]:
    """Each cell's function and size, and its level of any sweep."""
    functions = function_names(league.fields)
    names = {}
    for field in league.fields:
        cell = field.cell
        levels = [tag(name, getattr(cell.settings, name)) for name in league.swept]
        names[cell] = "-".join([functions[cell.function, cell.d], field.size, *levels])
    return names


def as_keywords(values: Mapping[str, object]) -> str:
    """Settings as a marker would have them."""
    return ", ".join(f"{name}={None if value == '' else value}" for name, value in values.items())
