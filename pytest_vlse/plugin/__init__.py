"""The pytest plugin. Every pytest run loads this file, so it imports nothing heavy."""

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any

import pytest

from pytest_vlse.plugin import flags

if TYPE_CHECKING:
    from pytest_vlse.arrays import Array
    from pytest_vlse.functions import Dataset, Function
    from pytest_vlse.study.case import Case

MARK = "vlse_benchmark"


def pytest_addoption(parser: pytest.Parser) -> None:
    flags.declare(parser)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{MARK}(...): what @vlse.benchmark applies to a test")
    if flags.any_given(config):
        from pytest_vlse.plugin.roles import register

        register(config)


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem(collector: pytest.Collector) -> Generator[None, Any, Any]:
    """Without --vlse, check each benchmark's marker and leave one skipped item for it."""
    made = yield
    first = made[0] if isinstance(made, list) and made else None
    is_benchmark = isinstance(first, pytest.Function) and first.get_closest_marker(MARK)
    if not is_benchmark or flags.any_given(collector.config):
        return made
    from pytest_vlse.plugin.collection import declared

    assert isinstance(first, pytest.Function)
    declared(first, first.fixturenames)
    first.add_marker(pytest.mark.skip(reason="a benchmark: run it with --vlse"), append=False)
    return [first]


@pytest.fixture
def vlse_case(request: pytest.FixtureRequest) -> Iterator["Case"]:
    """One function, size and replicate of a @vlse.benchmark test."""
    if not hasattr(request, "param"):
        pytest.fail("vlse_case is for benchmarks: put @vlse.benchmark on the test.", pytrace=False)
    from pytest_vlse.plugin.items import JOB, TALLY
    from pytest_vlse.study.runner import opened

    with opened(request.node.stash[JOB], request.node.stash[TALLY]) as case:
        yield case


@pytest.fixture
def vlse_function(vlse_case: "Case") -> "Function | Dataset":
    """The function of the case."""
    return vlse_case.function


@pytest.fixture
def vlse_design(vlse_case: "Case") -> "Array":
    """The training inputs of the case, on the unit cube."""
    return vlse_case.x_train
