import pytest

from pytest_vlse.results.run import Request, Task
from pytest_vlse.study import grid
from pytest_vlse.study.case import Case
from pytest_vlse.study.keywords import parse_studies
from pytest_vlse.study.tally import Tally


@pytest.fixture
def make_case():
    """Build a case from the marker's keywords, without running pytest inside pytest."""

    def make(replicate=0, seed=0, **keywords):
        studies = parse_studies({"functions": "branin", "sizes": "5d"} | keywords, Request())
        (of,) = grid.cells(studies)
        task = Task("id", "owner", "test", "method", of.cell, replicate, of.size)
        return Case(grid.CaseSpec(of, replicate), seed, Tally(task))

    return make
