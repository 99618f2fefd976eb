import base64
import re
import shutil
import subprocess
from xml.etree import ElementTree

# Pytester forgets the modules imported during a test, and this one cannot be imported twice.
import fontTools.subset  # noqa: F401
import numpy as np
import pytest

from pytest_vlse.report.contents import Contents
from pytest_vlse.report.summary import Summary
from pytest_vlse.results import journal
from pytest_vlse.results.provenance import Provenance
from pytest_vlse.results.record import Cell, Fingerprint, Record, Settings
from pytest_vlse.results.run import FunctionFacts, Outcome, Plan, Request, Rules, Run, Task

EMULATORS = Settings(100)


@pytest.fixture(scope="session")
def cell_records():
    """A method's records in one cell, from a list of values for each score; None is a failure."""

    def make(method, function="f", n=10, settings=EMULATORS, rival=False, **scores):
        case = {"cell": Cell(function, 1, n, settings), "size": str(n), "against": rival}
        return [
            Record(method, replicate=index, status="failed", error="LinAlgError: singular", **case)
            if None in values
            else Record(
                method,
                replicate=index,
                scores=dict(zip(scores, map(float, values), strict=True)),
                data=Fingerprint(0.5, 1.0, 1.0, 1.0),
                **case,
            )
            for index, values in enumerate(zip(*scores.values(), strict=True))
        ]

    return make


@pytest.fixture(scope="session")
def study(cell_records):
    """Six replicates in which each method is three times worse than the one before it."""

    def make(methods, functions=("f",), sizes=(10,), worse=1, **options):
        rng = np.random.default_rng(0)
        records = []
        for function in functions:
            for n in sizes:
                for index, method in enumerate(methods):
                    error = worse * 3.0**index * rng.uniform(0.8, 1.2, 6) / 10 / n
                    scores = {"rmspe": error, "nse": 1 - error**2, "e_rmse": error}
                    scores["fit_seconds"] = rng.uniform(1, 2, 6)
                    if index == 0:
                        scores |= {"ecp": rng.uniform(0.7, 1, 6), "ril": error}
                    records += cell_records(method, function, n, **options, **scores)
        return records

    return make


@pytest.fixture(scope="session")
def with_errors(cell_records):
    """Records from each method's RMSPE on each function. Its replicates differ by a tenth."""

    def make(errors, **options):
        return [
            record
            for method, row in errors.items()
            for index, error in enumerate(row)
            for record in cell_records(
                method, f"f{index}", rmspe=error * np.array([0.9, 1, 1 / 0.9]), **options
            )
        ]

    return make


@pytest.fixture(scope="session")
def run_of():
    """A run that gave these records. The last `unrun` were planned and never reached."""

    def make(records, facts=None, unrun=0, **request):
        tasks, outcomes = [], {}
        for index, r in enumerate(records):
            tasks.append(Task(str(index), r.method, "t", r.method, r.cell, r.replicate, r.size))
            if index < len(records) - unrun:
                outcomes[str(index)] = Outcome(str(index), r.status, (r,), r.error)
        functions = tuple(
            FunctionFacts(name, 1, *(facts or {}).get(name, ((), "")))
            for name in dict.fromkeys(record.cell.function for record in records)
        )
        made = Provenance("2030-01-02T03:04:05+00:00", "pytest --vlse", ".", "abc123", True, "box")
        header = journal.header(made, Request(**request), Rules())
        return Run(header, Plan(tuple(tasks), functions, {"numpy": "9.9"}, "study"), outcomes)

    return make


@pytest.fixture
def charts_of(run_of):
    def make(records, **options):
        contents = Contents(Summary(run_of(records, **options)), None)
        return {chart.name: chart for chart in contents.charts()}

    return make


@pytest.fixture(scope="session")
def labels_in():
    """The texts of each figure on a page, by the figure's name. Bad XML raises."""

    def read(page):
        figures = re.findall(r'<figure id="([^"]+)">\s*<img [^>]*base64,([^"]+)"', page)
        return {
            name: [
                "".join(text.itertext())
                for text in ElementTree.fromstring(base64.b64decode(svg)).findall(".//{*}text")
            ]
            for name, svg in figures
        }

    return read


@pytest.fixture(scope="session")
def typeset():
    """Compile a file of a folder, and return the log and the text of the PDF."""
    if not all(map(shutil.which, ("pdflatex", "bibtex", "pdftotext"))):
        pytest.skip("needs pdflatex, bibtex and pdftotext")

    def compile_in(folder, name="report"):
        latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", name]
        for command in (latex, ["bibtex", name], latex, latex, ["pdftotext", f"{name}.pdf"]):
            done = subprocess.run(command, cwd=folder, capture_output=True, timeout=300)
            assert done.returncode == 0, done.stdout.decode(errors="replace")[-2000:]
        log = (folder / f"{name}.log").read_text(errors="replace")
        return log, " ".join((folder / f"{name}.txt").read_text("utf-8").split())

    return compile_in
