"""The end of a run: gate, save, and write the report."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pytest_vlse.analysis.gate import Side, judge
from pytest_vlse.analysis.gate.verdict import Verdict
from pytest_vlse.errors import InputError
from pytest_vlse.plugin.advice import Advice
from pytest_vlse.plugin.options import Options
from pytest_vlse.report.blocks import Block, Command, Heading
from pytest_vlse.report.provenance import resumption
from pytest_vlse.report.summary import Summary, write_verdict
from pytest_vlse.report.verdicts import saved_blocks, verdict_blocks
from pytest_vlse.results import baseline
from pytest_vlse.results.baseline import Baseline
from pytest_vlse.results.run import Run


class Check(NamedTuple):
    """A judgement on the whole run, which pytest reports as a test of its own."""

    name: str
    passed: bool
    blocks: list[Block]


class Conclusion:
    def __init__(self, run: Run, folder: Path | None, options: Options, advice: Advice) -> None:
        self.summary = Summary(run)
        self.checks: list[Check] = []
        self._run = run
        self._folder = folder
        self._options = options
        self._advice = advice
        self._verdict: Verdict | None = None

    def decide(self, stored: Baseline | None) -> None:
        """Gate and save, as asked. Only for a run that was not interrupted."""
        if stored:
            flaws = self._run.flaws(excuse_skips=self._options.partial)
            now = Side(self.summary.records, self._run.plan.versions, flaws)
            before = Side(stored.cases, stored.versions)
            verdict = judge(before, now, self._options.rules, partial=self._options.partial)
            remedies = self._advice.remedies(verdict, self._run, stored, self._folder)
            self.checks.append(Check("gate", verdict.passed, [*verdict_blocks(verdict, remedies)]))
            self._verdict = verdict
        if self._options.save:
            self.checks.append(self._save(self._options.save))
        if not self.checks and (found := self._run.contradictions()):
            self.checks.append(Check("records", False, [*found]))

    def write(self) -> None:
        if not self._folder:
            return
        failed_first = sorted(self.checks, key=lambda check: check.passed)
        outcome = [block for check in failed_first for block in check.blocks]
        self.summary.write(self._folder, [*outcome, *self.state()])
        if self._verdict:
            write_verdict(self._folder, self._verdict)
        if self._options.html:
            from pytest_vlse.report.html import write_html

            write_html(self._folder, self.summary, self._verdict)

    def state(self) -> Iterator[Block]:
        """What is still to be done before these results are a whole study."""
        if not self._folder:
            yield "No benchmark was collected."
            return
        yield from resumption(self._run)
        if not self._run.finished:
            tried = f"{len(self._run.outcomes):,} of {len(self._run.plan.tasks):,} cases"
            yield Heading(f"Unfinished: {tried} ran.")
            yield self._advice.resume(self._folder)
        if not self.checks and (self._options.baseline or self._options.save):
            yield "The run was cut short, so nothing was gated or saved."
        if shard := self._options.request.shard:
            yield Heading("Shard {}/{} gives no ranking or verdict of its own.".format(*shard))
            line = "vlse merge SHARD_FOLDER... -o merged && vlse compare BASELINE merged"
            yield Command("When every shard has finished", line)

    def _save(self, path: Path) -> Check:
        shown = self._advice.shown(path)
        try:
            if self._verdict and not self._verdict.passed:
                raise InputError("The gate failed.")
            saved = baseline.save(self._run, path, prune=self._options.prune)
        except (InputError, OSError) as error:
            return Check("save", False, [Heading(f"{shown} was not saved."), str(error)])
        return Check("save", True, [*saved_blocks(saved, shown, self._options.rules)])
