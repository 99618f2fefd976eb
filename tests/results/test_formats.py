"""Stored files: round trips, limits, and a sample of every format version."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

import pytest_vlse as vlse
from pytest_vlse.analysis.gate import Verdict
from pytest_vlse.cli import main
from pytest_vlse.results import baseline, files, gate_file, journal
from pytest_vlse.results.record import Cell, Fingerprint, Record, Settings
from pytest_vlse.results.run import Outcome

DATA = Path(__file__).with_name("data")
RECORDS = st.builds(
    Record,
    method=st.text(min_size=1),
    cell=st.builds(Cell, st.text(), st.integers(1, 9), st.integers(2, 99), st.just(Settings(7))),
    replicate=st.integers(0, 99),
    size=st.just("5d"),
    scores=st.dictionaries(st.text(), st.floats(allow_nan=False)),
    data=st.builds(Fingerprint, *[st.floats(-1e300, 1e300)] * 4),
)


@given(st.lists(RECORDS, max_size=3))
def test_an_outcome_survives_the_journal(records):
    outcome = Outcome("task", "ok", tuple(records))
    line = journal.encode_outcome(outcome)
    assert line.isascii()
    assert "\n" not in line
    assert files.decode(line, Outcome) == outcome


@given(cases=st.lists(RECORDS, max_size=3, unique_by=lambda record: record.key))
def test_a_baseline_survives_its_file(cases, tmp_path_factory):
    stored = structs.replace(baseline.EMPTY, cases=tuple(cases))
    path = tmp_path_factory.getbasetemp() / "round-trip.json"
    path.write_text(baseline.encode(stored))
    assert baseline.read(path) == stored


@pytest.mark.parametrize("version", range(1, baseline.VERSION + 1))
def test_every_baseline_version_opens_whole(version):
    path = DATA / f"baseline-{version}.json"
    written = json.loads(path.read_text())["cases"]
    cases = baseline.read(path).cases
    assert len(cases) == 15
    assert [case.scores for case in cases] == [
        {name: float(value) for name, value in case["scores"].items()} for case in written
    ]


@pytest.mark.parametrize("version", [1])
def test_every_report_folder_version_opens_whole(version, tmp_path):
    folder = shutil.copytree(DATA / f"report-{version}", tmp_path / "report")
    tables = {name: (folder / name).read_text() for name in ("results.csv", "summary.csv")}
    assert len(vlse.load(folder)) == 25
    assert main(["compare", str(DATA / "baseline-1.json"), str(folder)]) == 0
    assert (folder / "results.csv").read_text() == tables["results.csv"]
    assert (folder / "summary.csv").read_text().count("\n") == tables["summary.csv"].count("\n")


@pytest.mark.parametrize("version", range(1, gate_file.VERSION + 1))
def test_every_verdict_version_opens(version):
    verdict = gate_file.read(DATA / f"report-{version}", Verdict)
    assert (verdict.passed, verdict.compared, len(verdict.rivals)) == (True, 15, 2)


def test_a_newer_journal_is_refused(tmp_path):
    text = (DATA / "report-1/journal.jsonl").read_text()
    (tmp_path / "journal.jsonl").write_text(text.replace('"version": 1', '"version": 99', 1))
    with pytest.raises(vlse.InputError, match="Upgrade pytest-vlse"):
        journal.read(tmp_path)


@pytest.mark.parametrize("module", [baseline, journal])
def test_a_file_past_the_limit_is_refused_unread(module, tmp_path):
    path = tmp_path / journal.FILE_NAME
    with path.open("wb") as file:
        file.truncate(module.MOST_BYTES + 1)
    with pytest.raises(vlse.InputError, match="the limit is"):
        module.read(path if module is baseline else tmp_path)


def test_writing_keeps_a_link_and_the_files_permissions(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("old")
    real.chmod(0o664)
    link.symlink_to(real)
    files.write_atomically(link, "new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o664,
    )
