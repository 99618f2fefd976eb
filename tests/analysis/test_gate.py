import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pytest_vlse.analysis.gate import Side, judge
from pytest_vlse.analysis.gate.significance import signed_rank_test, t_test
from pytest_vlse.results.record import Policy
from pytest_vlse.results.run import Rules

ALLOWANCE = np.log(1.02)
ONES = np.ones((20, 10))


@pytest.fixture(scope="session")
def gate(make_records):
    """Judge two tables of one score: a row is a function, and a column a replicate."""

    def verdict(before, after, metric="rmspe", **fields):
        def side(table):
            cells = (
                make_records(function=f"f{index}", **{metric: row}, **fields)
                for index, row in enumerate(table)
            )
            return Side(list(itertools.chain(*cells)))

        return judge(side(before), side(after), Rules())

    return verdict


def regressed(verdict):
    return {(group.kind, group.name) for group in verdict.found("regressed")}


def test_the_t_test_is_scipy_s():
    cells = np.random.default_rng(0).normal(0.05, 0.1, (3, 10))
    expected = stats.ttest_1samp(cells.ravel(), ALLOWANCE, alternative="greater").pvalue
    assert t_test([(cell, ALLOWANCE) for cell in cells]) == pytest.approx(expected)


def test_in_one_cell_the_rank_test_is_wilcoxon_s_on_the_cases_that_moved():
    moved = np.random.default_rng(0).normal(5, 10, 30)
    assert np.abs(moved).min() > 2 * ALLOWANCE
    expected = stats.wilcoxon(moved, alternative="greater", method="approx", correction=True)
    log_ratios = np.concatenate([moved + ALLOWANCE, np.zeros(100)])
    assert signed_rank_test([(log_ratios, ALLOWANCE)]) == pytest.approx(expected.pvalue)


@pytest.mark.parametrize("cell_sizes", [[1] * 12, [2, 4, 6], [12]])
def test_the_rank_test_keeps_its_level_over_every_pattern_of_signs(cell_sizes):
    sizes, ends = 1.5 ** np.arange(12), np.cumsum(cell_sizes)[:-1]
    p = np.array(
        [
            signed_rank_test([(cell, 0.0) for cell in np.split(sizes * signs, ends)])
            for signs in itertools.product([-1, 1], repeat=12)
        ]
    )
    assert 0 < np.mean(p < 0.005) <= 0.005


@given(st.integers(0, 2**32), st.floats(0.01, 1.0199))
def test_an_improvement_or_a_change_within_tolerance_never_fails(gate, seed, factor):
    before = np.random.default_rng(seed).lognormal(0, 2, (3, 5))
    assert gate(before, before * factor).passed


def test_a_clear_loss_is_4_against_1(gate):
    (suite, *_) = gate(ONES, ONES * 1.1).groups
    assert (suite.finding, suite.srr_before, suite.srr_after) == ("regressed", 4, 1)
    assert suite.ratio == pytest.approx(1.1)


def test_one_function_fails_while_the_others_improve(gate):
    after = ONES * 0.8
    after[3] = 2
    assert regressed(gate(ONES, after)) == {("function", "f3"), ("cell", "f3-10")}


@pytest.mark.parametrize(("helped", "passes"), [(1, False), (1 / 1.2, True)])
def test_harm_to_a_few_replicates_fails_unless_as_many_gain(gate, helped, passes):
    after = ONES.copy()
    after[:, 0], after[:, 1] = 1.2, helped
    assert gate(ONES, after).passed == passes


def test_reseeding_a_noisy_method_seldom_fails(gate):
    noise = np.random.default_rng(0).standard_t(3, (100, 2, 4, 5)) / 10
    assert sum(not gate(*np.exp(trial)).passed for trial in noise) <= 1


@pytest.mark.parametrize(("factor", "found"), [(99, set()), (101, {("case", "f0-10-r2")})])
def test_a_single_case_fails_past_the_largest_ratio(gate, factor, found):
    after = ONES.copy()
    after[0, 2] = factor
    assert regressed(gate(ONES, after)) == found


def test_a_lucky_baseline_does_not_make_an_ordinary_case_a_collapse(gate):
    before = ONES.copy()
    before[0, 2] = 1e-3
    assert gate(before, ONES).passed


def test_errors_below_the_floor_are_rounding(gate):
    assert gate(ONES * 1e-12, ONES * 9e-5).passed
    assert not gate(ONES * 1e-12, ONES * 2e-4).passed


@pytest.mark.parametrize(
    ("metric", "before", "better", "worse"),
    [
        ("ecp", 0.8, 0.93, 0.7),
        ("nse", 0.99, 0.995, 0.985),
        ("min_distance", 0.5, 0.6, 0.4),
        ("own", -5.0, -4.0, -6.0),
        ("own", 0.0, 1.0, -1.0),
    ],
)
def test_each_score_is_gated_in_its_own_direction(gate, metric, before, better, worse):
    policy = Policy(metrics=(metric,), directions=(("own", "higher"),))
    assert gate(ONES * before, ONES * better, metric, policy=policy).found("improved")
    assert gate(ONES * before, ONES * worse, metric, policy=policy).found("regressed")


def test_infinite_scores_are_judged(gate):
    policy = Policy(metrics=("interval_score",))
    assert gate(ONES * np.inf, ONES * np.inf, "interval_score", policy=policy).passed
    assert not gate(ONES, ONES * np.inf, "interval_score", policy=policy).passed
