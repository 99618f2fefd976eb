"""`vlse compare`: the gate, without pytest."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from pytest_vlse.analysis.gate import Side, judge
from pytest_vlse.analysis.gate.verdict import Verdict
from pytest_vlse.report.blocks import Block, Command, as_text
from pytest_vlse.report.provenance import resumption
from pytest_vlse.report.summary import Summary, write_verdict
from pytest_vlse.report.verdicts import Remedies, verdict_blocks
from pytest_vlse.results import baseline, journal
from pytest_vlse.results.run import Rules, Run, parse_rules


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("baseline", type=Path, help="a baseline file or a report folder")
    parser.add_argument("now", type=Path, help="a report folder or a baseline file")
    parser.add_argument(
        "--partial", "--vlse-partial", action="store_true", help="gate the cases on both sides"
    )
    for name in Rules.__struct_fields__:
        parser.add_argument(
            f"--{name.replace('_', '-')}", help=f"in place of the run's vlse_{name}"
        )


def run(arguments: Namespace) -> int:
    before, _ = _side(arguments.baseline, arguments.partial)
    now, study = _side(arguments.now, arguments.partial)
    rules = parse_rules(vars(arguments), "--{}", study.header.rules if study else None)
    verdict = judge(before, now, rules, partial=arguments.partial)
    flags = study.header.request.flags() if study else []
    accept = []
    if study and arguments.baseline.is_file():
        is_whole = verdict.stale and not baseline.left_out(study, baseline.read(arguments.baseline))
        prune = ["--prune"] * bool(is_whole and not arguments.partial)
        line = shlex.join(["vlse", "save", str(arguments.now), str(arguments.baseline), *prune])
        accept.append(Command("If the change is intended, accept it", line))

    def rerun(test: str) -> str:
        return shlex.join(["pytest", test, "--vlse", *flags, "-o", "vlse_baseline="])

    blocks = list(verdict_blocks(verdict, Remedies(rerun, accept, "--partial")))
    blocks.insert(1, f"Before: {arguments.baseline}. After: {arguments.now}.")
    blocks += resumption(study) if study else ()
    print(as_text(blocks))
    if study and not arguments.now.samefile(arguments.baseline):
        try:
            _write(arguments.now, Summary(study), verdict, blocks)
        except OSError as error:  # A read-only archive can still be compared.
            print(f"The verdict was not written to {arguments.now}: {error.strerror}.")
    return 0 if verdict.passed else 1


def _write(folder: Path, summary: Summary, verdict: Verdict, blocks: list[Block]) -> None:
    write_verdict(folder, verdict)
    summary.write(folder, blocks)
    if (folder / "report.html").exists():
        from pytest_vlse.report.html import write_html

        write_html(folder, summary, verdict)


def _side(path: Path, partial: bool) -> tuple[Side, Run | None]:
    if not path.is_dir():
        stored = baseline.read(path)
        return Side(stored.cases, stored.versions), None
    study = journal.read_unsharded(path)
    return Side(study.records(), study.plan.versions, study.flaws(excuse_skips=partial)), study
