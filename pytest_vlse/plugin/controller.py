"""The process that sees every report: it journals them and gives the verdicts."""

import signal
import threading
from collections.abc import Generator
from typing import Any, Literal

import pytest

from pytest_vlse.errors import InputError
from pytest_vlse.plugin.advice import Advice
from pytest_vlse.plugin.collection import Assignment
from pytest_vlse.plugin.conclusion import Check, Conclusion
from pytest_vlse.plugin.options import Options
from pytest_vlse.plugin.recorder import Recorder
from pytest_vlse.report.blocks import Heading, as_text
from pytest_vlse.results import baseline, files, journal, reference
from pytest_vlse.results.run import Outcome, Plan

_DRY_RUNS = ("collectonly", "setuponly", "setupplan")
_PHASES: tuple[Literal["setup", "call", "teardown"], ...] = ("setup", "call", "teardown")


class Controller:
    def __init__(self, config: pytest.Config, options: Options) -> None:
        self._config = config
        self._options = options
        self._advice = Advice(config, options)
        self._baseline = baseline.read(options.baseline) if options.baseline else None
        self._replaced = baseline.read_if_present(options.save) if options.save else None
        name = options.request.reference
        self._reference = reference.read(name, config.invocation_params.dir) if name else None
        self._recorder = Recorder(config, options)
        earlier = self._recorder.earlier
        done = earlier.passed_tasks() if earlier else ()
        self.assignment = Assignment(options.request, frozenset(done))
        self._is_dry = any(config.getoption(name, False) for name in _DRY_RUNS)
        self._plan: Plan | None = None
        self._task_ids: dict[str, str] = {}
        self._conclusion: Conclusion | None = None
        self._write_error = ""

    def receive_plan(self, plan: Plan) -> None:
        self._plan = plan

    def pytest_sessionstart(self) -> None:
        """Schedulers and CI stop a job with SIGTERM: end as tidily as after Ctrl-C."""
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            self._config.add_cleanup(_restore_sigterm)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """xdist's controller collects nothing, so each worker gets a channel for its plan."""
        node.workerinput["vlse_assignment"] = files.encode(self.assignment)
        node.workerinput["vlse_channel"] = node.gateway.newchannel()

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, node: Any) -> None:
        sent = node.workerinput["vlse_channel"].receive(timeout=60)
        if self._plan is None:
            self._plan = files.decode(sent, Plan)
            self._begin(self._plan)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, Any]:
        will_abort = session.testsfailed and not self._config.option.continue_on_collection_errors
        if self._plan and not will_abort:
            self._begin(self._plan)
        result = yield  # This raises after Ctrl-C or -x, and then nothing is gated or saved.
        if self._conclusion and not (session.shouldstop or session.shouldfail):
            self._conclusion.decide(self._baseline)
            for check in self._conclusion.checks:
                self._report(check, session)
        return result

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # Taken off the report, which pytest keeps until the end.
        line = vars(report).pop("vlse_outcome", None)
        if report.when not in _PHASES and (task := self._task_ids.get(report.nodeid)):
            line = journal.encode_outcome(Outcome(task, "crashed", error="its worker died"))
        try:
            if line:
                self._recorder.add(line)
        except OSError as error:
            pytest.exit(f"Cannot write the journal: {error}. Free some space, then resume.")

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._is_dry:
            return
        conclusion = self._conclusion
        try:
            if conclusion:
                conclusion.write()
        except OSError as error:
            self._write_error = f"The report could not be written: {error}"
        if self._recorder.run and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK  # an empty shard, or nothing left to resume
        wanted = self._options.baseline or self._options.save
        undecided = wanted and not (conclusion and conclusion.checks)
        if (undecided or self._write_error) and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> Generator[None, None, None]:
        """Before pytest's list of failures, so that a failed gate is the last thing shown."""
        if conclusion := self._conclusion:
            blocks = conclusion.summary.blocks(every_cell=self._config.get_verbosity() > 0)
            failures_hidden = self._config.option.tbstyle in ("no", "line")
            for check in conclusion.checks:
                blocks += check.blocks if check.passed or failures_hidden else []
            blocks += conclusion.state()
            if self._recorder.folder and self._recorder.run:
                folder = self._advice.shown(self._recorder.folder)
                report = folder / "report.html" if self._options.html else folder
                blocks.append(Heading(self._write_error or f"Report: {report}"))
            terminalreporter.section("vlse")
            terminalreporter.line(as_text(blocks))
        return (yield)

    def _begin(self, plan: Plan) -> None:
        if self._is_dry:
            return
        try:
            if self._reference is not None:
                plan = reference.lend(self._reference, plan)
            run = self._recorder.prepare(plan)
            if self._options.prune and self._replaced:
                baseline.check_prunable(run, self._replaced)
            if plan.tasks or self._options.request.shard:
                self._recorder.start(run)
        except (InputError, OSError) as error:
            raise pytest.UsageError(str(error)) from None
        self._task_ids = {task.test: task.id for task in plan.tasks}
        folder = self._recorder.folder if self._recorder.run else None
        self._conclusion = Conclusion(run, folder, self._options, self._advice)

    def _report(self, check: Check, session: pytest.Session) -> None:
        """Log a check as a test, which is the one way to reach terminal, JUnit and exit status."""
        node, location = f"vlse::{check.name}", ("vlse", None, f"vlse {check.name}")
        hook = self._config.hook
        session.testscollected += 1
        hook.pytest_runtest_logstart(nodeid=node, location=location)
        for phase in _PHASES:
            fails = phase == "call" and not check.passed
            outcome: Literal["failed", "passed"] = "failed" if fails else "passed"
            text = as_text(check.blocks) if fails else None
            report = pytest.TestReport(node, location, {}, outcome, text, phase)
            hook.pytest_runtest_logreport(report=report)
        hook.pytest_runtest_logfinish(nodeid=node, location=location)


def _restore_sigterm() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
