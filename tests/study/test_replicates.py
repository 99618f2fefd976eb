"""Data that change with the replicate in a stated way: families, and augmented designs."""

import numpy as np
import pytest

import pytest_vlse as vlse
from pytest_vlse.functions import Family


def line(slope, upper=2):
    return vlse.Function("line", lambda x: slope * x[:, 0], [0], [upper])


@pytest.mark.parametrize("replicate", [0, 3])
def test_each_replicate_runs_its_own_member(make_case, replicate):
    case = make_case(replicate, functions=Family("lines", lambda r: line(r + 1)))
    assert repr(case) == f"<Case lines-5d-r{replicate}>"
    assert case.y_train == pytest.approx(2 * (replicate + 1) * case.x_train[:, 0])
    assert case.y_test == pytest.approx(2 * (replicate + 1) * case.x_test[:, 0])
    assert case.function([1.0]) == replicate + 1


def test_outside_a_study_a_family_is_its_first_member():
    first = vlse.functions.get("g_protein")  # whose inputs are on log scales
    family, centre = Family("family", lambda _: first), np.full(4, 0.5)
    assert family(family.from_unit(centre)) == first(first.from_unit(centre))


@pytest.mark.parametrize(
    ("member", "message"),
    [
        (line(1), "needs a callable from a replicate"),
        ([line(1)], "needs a callable from a replicate"),
        (lambda r: "branin", "must be a Function; got 'branin'"),
        (lambda r: line(1, upper=r + 1), "Member 1 .* has another box"),
    ],
)
def test_a_bad_family_is_refused(member, message):
    with pytest.raises(vlse.InputError, match=message):
        Family("family", member).for_replicate(1)


def test_the_first_runs_always_train_and_the_others_take_turns(make_case):
    x = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
    table = vlse.Dataset("table", x[::-1], x, always=4)
    cases = [make_case(replicate, functions=table, sizes=7) for replicate in range(20)]
    assert all(sorted([*case.y_train, *case.y_test]) == x for case in cases)
    assert set.intersection(*(set(case.y_train) for case in cases)) == {0, 1, 2, 3}
    assert set.union(*(set(case.y_train) for case in cases)) == set(x)


def test_a_size_must_hold_those_runs_and_their_repeats():
    table = vlse.Dataset("table", [0, 1, 2, 3, 4, 5, 0], range(7), always=2)
    assert set(table.split(3, np.random.default_rng(0))[1]) == {0, 1, 6}
    with pytest.raises(vlse.InputError, match="at least 3"):
        table.held_out(2)


@pytest.mark.parametrize("always", [-1, 4, 1.5, True])
def test_always_counts_runs_of_the_table(always):
    with pytest.raises(vlse.InputError, match="always of table"):
        vlse.Dataset("table", [0, 1, 2], [0, 1, 4], always=always)
