"""Accounting for a case whose process died: an xdist worker, or this process itself."""

import math
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack
from typing import Any

import pytest

from pytest_vlse.plugin import exits
from pytest_vlse.plugin.worker import excuse_rival
from pytest_vlse.results.run import Outcome, Task


class Crashes:
    def __init__(self, config: pytest.Config, record: Callable[[Outcome], None]) -> None:
        self.tasks: dict[str, Task] = {}  # by node id
        self._config = config
        self._record = record
        self._deadlines: dict[str, float] = {}  # of the tests that are running

    def pytest_sessionstart(self) -> None:
        guard = ExitStack()
        self._config.add_cleanup(guard.close)
        guard.enter_context(exits.never_quiet(self._last_words))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._deadlines[nodeid] = math.inf

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if seconds := vars(report).pop("vlse_seconds_left", None):
            # A little early, since the report took time to come.
            self._deadlines[report.nodeid] = time.monotonic() + 0.9 * seconds - 0.1

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._deadlines.pop(nodeid, None)

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport) -> None:
        if (task := self._task_of(crashitem)) is None:
            return
        outcome = self._outcome(task, "its worker died")
        self._record(outcome)
        if task.rival:
            excuse_rival(report, outcome.error)
            # Or a rival that crashes on every case would use up the restarts, and end the run.
            session = self._config.pluginmanager.get_plugin("dsession")
            if session and hasattr(session, "_failed_nodes_count"):
                session._failed_nodes_count -= 1

    @pytest.hookimpl(optionalhook=True, wrapper=True)
    def pytest_xdist_make_scheduler(self) -> Generator[None, Any, Any]:
        scheduler = yield
        if hasattr(scheduler, "assigned_work"):
            self._do_not_repeat_crashes(scheduler)
        return scheduler

    def _last_words(self) -> None:
        """Journal and name the case that is ending this very process."""
        if capture := self._config.pluginmanager.get_plugin("capturemanager"):
            capture.suspend_global_capture()
        running = list(self._deadlines)
        for task in filter(None, map(self.tasks.get, running)):
            self._record(self._outcome(task, "it ended the process"))
        print(
            f"\nvlse: {running[0] if running else 'The code under test'} ended the process, so "
            "nothing was gated or saved. With -n 1, the other cases would still run.",
            flush=True,
        )

    def _task_of(self, scheduled: str) -> Task | None:
        """From xdist 3.9, only the scheduler adds "@group" to a node id."""
        return self.tasks.get(scheduled) or self.tasks.get(scheduled.rpartition("@")[0])

    def _outcome(self, task: Task, cause: str) -> Outcome:
        if time.monotonic() >= self._deadlines.pop(task.test, math.inf):
            return Outcome(task.id, "timeout", error="pytest-timeout ended its process")
        return Outcome(task.id, "crashed", error=cause)

    def _do_not_repeat_crashes(self, scheduler: Any) -> None:
        """--dist=loadgroup, loadscope and loadfile would give the case to worker after worker."""
        remove_node = scheduler.remove_node

        def remove_node_and_its_case(node: Any) -> Any:
            units = scheduler.assigned_work.get(node, {}).values()
            pending = ((unit, test) for unit in units for test, done in unit.items() if not done)
            crashed = next(pending, None)
            if crashed is None or not self._task_of(crashed[1]):
                return remove_node(node)
            unit, test = crashed
            unit[test] = True
            remove_node(node)
            return test

        scheduler.remove_node = remove_node_and_its_case
