"""How long the report of 20 functions x 4 sizes x 4 methods x 20 replicates takes to render.

    python benchmarks/report_speed.py

The study is real and made first, with quick models. Each timing is of a new process, imports and
all, and covers reading the journal and ranking it.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

TARGET_SECONDS = 30
STUDY = """
import pytest_vlse as vlse
from sklearn.linear_model import BayesianRidge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

@vlse.benchmark(functions="maciel_emulators", sizes=["5d", "10d", "20d", "50d"], replicates=20)
def test_models(vlse_case):
    vlse_case.evaluate(vlse.emulators.Mean(), name="mean")
    vlse_case.evaluate(vlse.emulators.Linear(), name="linear")
    vlse_case.evaluate(BayesianRidge(), name="ridge")
    vlse_case.evaluate(make_pipeline(PolynomialFeatures(2), BayesianRidge()), name="quadratic")
"""
PAGE = """
from pathlib import Path
from pytest_vlse.report.html import write_html
from pytest_vlse.report.summary import Summary
from pytest_vlse.results import journal

write_html(Path("run"), Summary(journal.read(Path("run"))), None)
"""
EVERYTHING = "from pytest_vlse.cli import main; raise SystemExit(main(['report', 'run']))"


def seconds(folder: Path, *arguments: str) -> tuple[float, float]:
    """The time on the clock and, for a machine that is busy with other work, on the processor."""
    start, used = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run([sys.executable, *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start, sum(os.times()[2:4]) - used


def main() -> int:
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "test_study.py").write_text(STUDY)
        seconds(folder, "-m", "pytest", "-q", "--vlse-report=run")
        timings = {
            "the page (`--vlse-html`)": seconds(folder, "-c", PAGE),
            "page, PDF figures and LaTeX (`vlse report`)": seconds(folder, "-c", EVERYTHING),
        }
        megabytes = (folder / "run" / "report.html").stat().st_size / 1e6
        figures = len(list(folder.glob("run/figures/*.pdf")))
    print("| output | target | measured | CPU time | |\n|:--|--:|--:|--:|:--|")
    for output, (taken, used) in timings.items():
        outcome = "met" if taken < TARGET_SECONDS else "missed"
        print(f"| {output} | under {TARGET_SECONDS} s | {taken:.1f} s | {used:.1f} s | {outcome} |")
    print(f"\nThe page has {figures} figures in {megabytes:.1f} MB.")
    return int(max(timings.values())[0] >= TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
