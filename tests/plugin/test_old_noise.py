"""A baseline of format 1, whose noise on a user's function had another scale, still serves."""

import shutil
from pathlib import Path

import pytest

STORED = Path(__file__).parents[1] / "results" / "data" / "noisy-1.json"
# Version 0.1 saved STORED from these.
STUDY = """
NOISY = dict(functions=BOWL, sizes=[8], replicates=5, noise=0.2)

@vlse.benchmark(**NOISY)
def test_line(vlse_case):
    vlse_case.evaluate("linear")

@vlse.benchmark(compare="designs", emulator="linear", **NOISY)
def test_random(vlse_case):
    vlse_case.evaluate_design("uniform")
"""


@pytest.fixture
def old(project):
    project.write(STUDY)
    shutil.copy(STORED, project.baseline)
    return project


def test_it_gates_green_also_after_saving_under_the_gate_or_from_the_folder(old):
    result = old.gate("--vlse-report=out", "--vlse-save=baseline.json")
    assert (result.ret, "10 of 10 cases compared" in result.text) == (0, True)
    assert old.gate("--vlse-resume=out").ret == 0
    assert old.vlse("save", "out", "baseline.json")[0] == 0
    assert old.gate().ret == 0


def test_a_save_without_the_gate_ends_the_extra_runs(old):
    assert old.save().ret == 0
    assert "old_noise" not in old.baseline.read_text()
    assert old.gate().ret == 0


def test_a_loss_is_still_caught(old):
    old.write(STUDY.replace('evaluate("linear")', "record(vlse_case.y_test + 9, sd=[1.0] * 200)"))
    result = old.gate()
    assert (result.ret, "10 of 10 cases compared" in result.text) == (1, True)
