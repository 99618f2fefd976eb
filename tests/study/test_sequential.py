"""A policy spends the budget, and the study keeps the books."""

import time
from functools import partial

import numpy as np
import pytest

import pytest_vlse as vlse

DESIGNS = {"compare": "designs", "emulator": "linear", "test_size": 10}


@pytest.fixture
def design_case(make_case):
    return partial(make_case, sizes=14, **DESIGNS)


def watching(seen, batch=1):
    """A policy that walks along fixed points, and notes what it is shown."""
    path = np.random.default_rng(0).random((99, 2))

    def policy(x, y, rng, remaining):
        seen.append((x.copy(), y.copy(), remaining))
        return path[len(x) : len(x) + batch].squeeze()

    return policy


def test_a_policy_sees_its_runs_so_far_and_cannot_overspend(design_case):
    runs, seen = [], []
    plane = vlse.Function("plane", lambda x: runs.extend(x) or x.sum(axis=1), [0, 0], [2, 2])
    scores = design_case(functions=plane).evaluate_sequential(watching(seen, batch=4))
    assert [(len(x), remaining) for x, _, remaining in seen] == [(8, 6), (12, 2)]
    assert all(y == pytest.approx(2 * x.sum(axis=1)) for x, y, _ in seen)
    assert len(runs) == 14 + 10
    assert scores.rmspe < 1e-9


def test_the_start_and_each_runs_noise_are_the_same_whatever_the_batches(design_case):
    singly, in_fives = [], []
    first = design_case(noise=0.5).evaluate_sequential(watching(singly))
    case = design_case(noise=0.5)
    assert case.evaluate_sequential(watching(in_fives, batch=5)).rmspe == pytest.approx(first.rmspe)
    x, y, _ = in_fives[-1]
    assert y == pytest.approx(singly[-1][1])
    assert np.std(y - case.function(case.function.from_unit(x))) > 5
    whole = np.vstack([x, watching([])(x, y, None, 1)])
    assert case.evaluate_design(whole, name="at once").rmspe == pytest.approx(first.rmspe)


def test_a_policy_that_overwrites_its_arguments_or_its_answer_harms_nothing(design_case):
    tidy, answer = watching([]), np.zeros(2)

    def vandal(x, y, rng):
        answer[:] = tidy(x, y, rng, 0)
        x[:], y[:] = 0, 0
        return answer

    expected = design_case().evaluate_sequential(tidy).rmspe
    assert design_case().evaluate_sequential(vandal).rmspe == expected


def test_design_time_leaves_out_the_simulator(design_case, monkeypatch):
    now = [0.0]

    def taking(seconds, result):
        now[0] += seconds
        return result

    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    slow = vlse.Function("slow", lambda x: taking(1000, x[:, 0]), [0, 0], [1, 1])
    case = design_case(functions=slow)
    assert case.evaluate_sequential(lambda x, y, rng: taking(1, rng.random(2))).design_seconds == 6


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([0.5, 1.5], "unit cube"),
        ([0.5, np.nan], "finite"),
        ([0.5] * 4, r"shape \(4,\)"),
        (np.empty((0, 2)), "one or more"),
        (None, "returned None"),
    ],
)
def test_a_bad_point_fails_the_case_and_names_the_step(design_case, bad, message):
    with pytest.raises(vlse.InputError, match=f"At step 3, after 10 of 14 runs: .*{message}"):
        design_case().evaluate_sequential(lambda x, y, rng: bad if len(x) == 10 else [0.2, 0.3])


def test_one_input_and_the_smallest_budget(design_case):
    case = design_case(functions="forrester", sizes="5d")
    assert case.evaluate_sequential(lambda x, y, rng: 0.5).metrics == {"initial_runs": 4}
    with pytest.raises(vlse.LimitError, match="leaves none of the 4"):
        design_case(functions="forrester", sizes=4).evaluate_sequential("alc")


def test_a_test_cannot_start_elsewhere_than_its_sequential_rivals(design_case):
    with pytest.raises(vlse.InputError, match="Move initial=3 to the marker"):
        design_case(against="alm").evaluate_sequential(watching([]), initial=3)
    mine, theirs = [], []
    design_case(against="lhd").evaluate_sequential(watching(mine), initial=4)
    design_case(against="alm", initial="2d").evaluate_design(watching(theirs))
    assert len(mine[0][0]) == 4
    assert mine[0][0].tolist() == theirs[0][0].tolist()


def test_designs_and_policies_are_not_mixed_up(make_case, design_case):
    for design in ("lhd", vlse.designs.lhd):
        with pytest.raises(vlse.InputError, match="Give it to evaluate_design"):
            design_case().evaluate_sequential(design)
    with pytest.raises(vlse.InputError, match='compare="designs"'):
        make_case().evaluate_sequential("alc")
    for keywords in ({"design": "alc"}, {"initial": "2d"}):
        with pytest.raises(vlse.InputError, match='compare="designs"'):
            make_case(**keywords)


def test_failed_runs_cost_budget_and_are_told_apart(design_case):
    def policy(x, y, rng, failed):
        told.append((len(x), len(failed), np.isfinite(y).all()))
        return [1.0, 1.0]

    told = []
    edge = vlse.Function(
        "edge", lambda x: np.where(x[:, 0] == 1, np.nan, x[:, 1]), [0, 0], [1, 1], drop_failed=True
    )
    assert design_case(functions=edge).evaluate_sequential(policy).metrics["failed_runs"] == 6
    assert told == [(8, count, True) for count in range(6)]


class Forgetful:
    def __init__(self):
        self.steps = 0

    def __call__(self, X, y, rng):
        self.steps += 1
        assert self.steps == len(X) - 7, "state from another case"
        return rng.random(2)


def test_policies_run_beside_designs_in_a_script(tmp_path):
    records = vlse.run(
        {"mine": Forgetful()},
        against=["lhd", "alm", {"one by one": partial(vlse.designs.alc, batch=1)}],
        functions="branin",
        sizes=[10],
        replicates=2,
        report=tmp_path / "out",
        **DESIGNS,
    )
    assert records.status.tolist() == ["ok"] * 8
    assert records.groupby("method").initial_runs.count().to_dict() == {
        "alm": 2,
        "lhd": 0,
        "mine": 2,
        "one by one": 2,
    }
    assert vlse.rank(tmp_path / "out").method.nunique() == 4
