"""What a benchmark's pytest item carries, and the item that runs a rival."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from pytest_vlse.results.run import Task
from pytest_vlse.study import isolation
from pytest_vlse.study.case import Case
from pytest_vlse.study.grid import CaseSpec
from pytest_vlse.study.tally import Tally


class Job(NamedTuple):
    task: Task
    spec: CaseSpec
    root_seed: int


JOB = pytest.StashKey[Job]()
TALLY = pytest.StashKey[Tally]()


@contextmanager
def opened(item: pytest.Item) -> Iterator[Case]:
    """The item's case, with one BLAS thread, seeded global generators and counted warnings."""
    job, tally = item.stash[JOB], item.stash[TALLY]
    case = Case(job.spec, job.root_seed, tally)
    isolation.seed_global_generators(case.seed)
    with isolation.one_thread(), isolation.counting_warnings(tally.warnings, despite_filters=False):
        yield case


class RivalItem(pytest.Item):
    """One built-in method from `against`, on one case."""

    def runtest(self) -> None:
        task = self.stash[JOB].task
        with opened(self) as case:
            if task.cell.settings.compare == "designs":
                case.evaluate_design(task.method)
            else:
                case.evaluate(task.method)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        rival = self.stash[JOB].task.method
        return f"The rival {rival!r} failed on this case: {excinfo.exconly()}"

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
