"""Packing report folders into the survey's files, and reading them back."""

import math

import pytest

import pytest_vlse as vlse
from benchmarks.survey.pack import pack
from pytest_vlse.results import journal
from pytest_vlse.results.survey import Survey

STUDY = {"functions": ["branin", "friedman"], "sizes": "5d", "replicates": 3}


class Broken:
    def fit(self, x, y):
        raise RuntimeError("no fit")

    def predict(self, x): ...


def study(folder, against, **keywords):
    vlse.run("gp", against=against, report=folder, **STUDY | keywords)
    return journal.read(folder)


def test_scores_and_failures_come_back(tmp_path):
    with pytest.warns(RuntimeWarning, match="6 cases failed"):
        run = study(tmp_path / "run", ["linear", {"broken": Broken()}])
    pack([run], tmp_path)
    stored = {record.key: record for record in Survey("emulators", tmp_path).records()}
    assert len(stored) == 18
    for record in run.records():
        back = stored[record.key]
        assert (back.status, back.error) == (record.status, record.error)
        if record.status == "ok":
            assert back.scores["ecp"] == record.scores["ecp"]
            assert 1 - back.scores["nse"] == pytest.approx(1 - record.scores["nse"], rel=2e-4)
            assert back.scores["crps"] == pytest.approx(record.scores["crps"], rel=5e-4)
            assert 0 < back.scores["relative_time"] < math.inf


def test_one_method_is_renewed_alone_and_never_on_other_cases(tmp_path):
    pack([study(tmp_path / "first", "linear")], tmp_path)
    pack([study(tmp_path / "second", "mean")], tmp_path)
    assert list(Survey("emulators", tmp_path).entrants) == ["gp", "linear", "mean"]
    with pytest.raises(SystemExit, match="franke-5d-r0 has changed"):
        pack([study(tmp_path / "third", "mean", functions="franke")], tmp_path)
