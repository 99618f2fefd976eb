"""A design study's baseline outlives changes to the emulators that score it."""

import shutil
from pathlib import Path

import pytest

DATA = Path(__file__).parent / "data"


@pytest.fixture
def study(project):
    shutil.copy(DATA / "designs-1.json", project.baseline)
    (project.path / "test_study.py").unlink()
    shutil.copy(DATA / "designs.py", project.path / "test_designs.py")
    return project


def test_an_unchanged_design_passes(study):
    result = study.gate()
    assert result.ret == 0, result.text
    assert "20 of 20 cases compared" in result.text
    assert "intervals were not compared for default, matern" in result.text
    assert "The designs of bayesian, noisy are unchanged" in result.text


def test_a_worse_design_fails(study):
    study.setenv("SHRINK", "0.5")
    result = study.gate()
    assert result.ret == 1
    assert "regression in default, matern" in result.text
    assert "cannot judge the changed designs" in result.text
