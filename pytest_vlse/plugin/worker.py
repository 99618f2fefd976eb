"""Following each benchmark item, and sending its outcome with its last report."""

from collections.abc import Generator
from typing import Any

import pytest

from pytest_vlse.errors import InputError
from pytest_vlse.plugin.items import JOB, TALLY
from pytest_vlse.results import journal
from pytest_vlse.study import isolation
from pytest_vlse.study.tally import Tally, describe


class Worker:
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        if job := item.stash.get(JOB, None):
            item.stash[TALLY] = Tally(job.task)
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> Generator[None, Any, Any]:
        if TALLY not in pyfuncitem.stash:
            return (yield)
        # Again: pytest-randomly reseeds after the fixtures, and they may load another BLAS.
        case: Any = pyfuncitem.funcargs["vlse_case"]
        isolation.seed_global_generators(case.seed)
        with isolation.one_thread():
            result = yield
        pyfuncitem.stash[TALLY].check_complete()
        return result

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Outermost, to see the outcome as xfail and other plugins leave it."""
        report = yield
        if (tally := item.stash.get(TALLY, None)) is None:
            return report
        error = call.excinfo.value if call.excinfo else None
        if not report.passed:
            failed = report.failed or hasattr(report, "wasxfail")
            reason = describe(error) if error else str(report.longrepr)
            tally.end_badly("failed" if failed else "skipped", reason)
        if report.failed and isinstance(error, InputError) and item.config.get_verbosity() < 1:
            report.longrepr = f"{error}"  # The message is the whole story; -v adds the traceback.
        if call.when == "teardown":
            # One string, because execnet cannot carry NumPy's numbers.
            report.vlse_outcome = journal.encode_outcome(tally.outcome())  # type: ignore[attr-defined]
            del item.stash[TALLY]
        return report
