"""`vlse save`: a baseline from a report folder."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from pytest_vlse.report.blocks import as_text
from pytest_vlse.report.verdicts import saved_blocks
from pytest_vlse.results import baseline, journal


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="the report folder of a finished run")
    parser.add_argument("baseline", type=Path, help="the file to make or update")
    parser.add_argument(
        "--prune", "--vlse-prune", action="store_true", help="drop cases that did not run"
    )


def run(arguments: Namespace) -> int:
    study = journal.read_unsharded(arguments.folder)
    if flaws := study.flaws():
        print(as_text([f"{arguments.baseline} was not saved.", *flaws]), file=sys.stderr)
        return 1
    saved = baseline.save(study, arguments.baseline, prune=arguments.prune)
    print(as_text(saved_blocks(saved, arguments.baseline, study.header.rules)))
    return 0
