"""The end of a pytest run: what its options ask of the conclusion, and what is left to do."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pytest_vlse.conclude import Conclusion
from pytest_vlse.errors import InputError
from pytest_vlse.plugin.advice import Advice
from pytest_vlse.plugin.options import Options
from pytest_vlse.report.blocks import Block, Command, Heading
from pytest_vlse.report.provenance import resumption
from pytest_vlse.results.baseline import Baseline
from pytest_vlse.results.run import Run


class Ending(Conclusion):
    def __init__(self, run: Run, folder: Path | None, options: Options, advice: Advice) -> None:
        super().__init__(run)
        self.folder = folder
        self.save_is_unwritten = False
        self._options = options
        self._advice = advice

    def decide(self, stored: Baseline | None) -> None:
        """Gate and save, as asked. Only for a run that was not interrupted."""
        options = self._options
        if stored:
            remedies = partial(
                self._advice.remedies, run=self.run, stored=stored, folder=self.folder
            )
            self.gate(stored, options.rules, remedies, partial=options.partial)
        if options.save:
            shown = self._advice.shown(options.save)
            try:
                self.save(options.save, prune=options.prune, shown=shown)
            except (InputError, OSError) as error:
                self.save_is_unwritten = isinstance(error, OSError)
                self.refuse_save(shown, [str(error)])
        self.check_records()

    def state(self) -> Iterator[Block]:
        """What is still to be done before these results are a whole study."""
        if not self.folder:
            yield "No benchmark was collected."
            return
        yield from resumption(self.run)
        if not self.checks:
            yield from self.run.mixed_code()
        if not self.run.finished:
            tried = f"{len(self.run.outcomes):,} of {len(self.run.plan.tasks):,} cases"
            yield Heading(f"Unfinished: {tried} ran.")
            yield self._advice.resume(self.folder)
        if not self.checks and (self._options.baseline or self._options.save):
            yield "The run was cut short, so nothing was gated or saved."
        if shard := self._options.request.shard:
            yield Heading("Shard {}/{} gives no ranking or verdict of its own.".format(*shard))
            line = "vlse merge SHARD_FOLDER... -o merged && vlse compare BASELINE merged"
            yield Command("When every shard has finished", line)
