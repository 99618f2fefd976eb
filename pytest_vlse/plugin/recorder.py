"""Keeping a run's folder and journal, from before collection to the end."""

import shlex
from pathlib import Path

import pytest
from filelock import BaseFileLock
from msgspec import structs

from pytest_vlse.errors import InputError, counted
from pytest_vlse.plugin.options import Options
from pytest_vlse.results import files, folder, journal, provenance
from pytest_vlse.results.run import Outcome, Plan, Run


class Recorder:
    def __init__(self, config: pytest.Config, options: Options) -> None:
        """Check the folder, so that a refusal comes before any work."""
        self._config = config
        self._options = options
        self._lock: BaseFileLock | None = None
        self._journal: journal.Appender | None = None
        self.folder: Path | None = options.resume or options.report
        self.run: Run | None = None
        self.earlier: Run | None = None
        config.add_cleanup(self._close)
        if self.folder and self.folder.exists():
            self._take(self.folder)
        if options.resume:
            self.earlier = journal.read(options.resume)
            if (then := self.earlier.header.request) != options.request:
                raise InputError(
                    f"Cannot resume with different settings: the run in {options.resume} had "
                    f"{shlex.join(then.flags()) or 'the defaults'}, and this one has "
                    f"{shlex.join(options.request.flags()) or 'the defaults'}. Repeat its options."
                )

    def prepare(self, plan: Plan) -> Run:
        """The run that `plan` begins or continues. Nothing is written yet."""
        command = shlex.join(["pytest", *map(str, self._config.invocation_params.args)])
        origin = provenance.describe(command, self._config.rootpath)
        self._header = journal.header(origin, self._options.request, self._options.rules)
        if self.earlier is None:
            return Run(self._header, plan)
        _check_same_tasks(self.earlier, plan)
        if self._options.baseline or self._options.save:
            _check_same_commit(self.earlier, origin.commit)
        self.earlier.header = structs.replace(self.earlier.header, rules=self._options.rules)
        self.earlier.resumptions.append(origin)
        return self.earlier

    def start(self, run: Run) -> None:
        self.folder = self.folder or folder.fresh(self._config.rootpath)
        if self._lock is None:
            self._take(self.folder)
        folder.clear_derived(self.folder)
        if self.earlier is None:
            journal.write(self.folder, run)
        self._journal = journal.Appender(self.folder)
        if self.earlier:
            self._journal.append(files.encode(self._header))
        self.run = run

    def add(self, line: str) -> None:
        """Journal an encoded outcome. It counts only once it is written."""
        if self._journal and self.run:
            try:
                self._journal.append(line)
            except OSError:
                self._journal.close()  # Nothing may follow a torn line.
                self._journal = None
                raise
            outcome = files.decode(line, Outcome)
            self.run.outcomes[outcome.task] = outcome

    def _take(self, path: Path) -> None:
        if path.is_file():
            raise InputError(f"{path} is a file; a report needs a folder.")
        self._lock = folder.lock(path)
        if not self._options.resume:
            folder.check_replaceable(path)

    def _close(self) -> None:
        if self._journal:
            self._journal.close()
        if self._lock:
            self._lock.release()


def _check_same_commit(earlier: Run, commit: str) -> None:
    others = {origin.commit for origin in (earlier.header.provenance, *earlier.resumptions)}
    if (others := others - {commit, ""}) and commit and earlier.passed_tasks():
        raise InputError(
            f"The run has results from commit {min(others)[:7]}, which cannot be gated or saved "
            f"as those of {commit[:7]}. Start a new run. If the methods have not changed, resume "
            "without a baseline (-o vlse_baseline=), then use `vlse compare` or `vlse save`."
        )


def _check_same_tasks(earlier: Run, plan: Plan) -> None:
    then, now = ({(t.id, t.policy): t for t in side.tasks} for side in (earlier.plan, plan))
    for tasks, what in (
        ([task for key, task in then.items() if key not in now], "planned then but not now"),
        ([task for key, task in now.items() if key not in then], "planned now but not then"),
    ):
        if tasks:
            raise InputError(
                f"Cannot resume with different settings: {counted(len(tasks), 'case')} {what}, "
                f"such as {tasks[0].test}. Restore the markers and the selection, or start a new "
                f"run. The first command was: {earlier.header.provenance.command}"
            )
