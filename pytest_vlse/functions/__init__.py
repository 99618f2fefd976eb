"""Test functions of the Virtual Library of Simulation Experiments (Surjanovic & Bingham)."""

from pytest_vlse.functions.dataset import Dataset
from pytest_vlse.functions.family import Family
from pytest_vlse.functions.function import Function
from pytest_vlse.functions.library import LibraryFunction
from pytest_vlse.functions.names import get, lookup, suite
from pytest_vlse.functions.selection import select

__all__ = ["Dataset", "Family", "Function", "LibraryFunction", "get", "lookup", "select", "suite"]
