"""Test functions of the Virtual Library of Simulation Experiments."""

from pytest_vlse.errors import unknown_name
from pytest_vlse.functions.dataset import Dataset
from pytest_vlse.functions.formulas import LIBRARY
from pytest_vlse.functions.function import Function

__all__ = ["Dataset", "Function", "get", "lookup", "suite"]


def get(name: str) -> Function:
    """The library function of this name."""
    if name not in LIBRARY:
        raise unknown_name("function", name, LIBRARY)
    return LIBRARY[name]


def suite(name: str) -> list[Function]:
    """The functions of a named suite."""
    if name != "quick":
        raise unknown_name("suite", name, ["quick"])
    return list(LIBRARY.values())


def lookup(name: str) -> list[Function | Dataset]:
    """What a name in the marker or on the command line stands for: a suite or one function."""
    return [*suite(name)] if name == "quick" else [get(name)]
