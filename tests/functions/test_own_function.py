import numpy as np
import pytest

from pytest_vlse import Function, InputError

X = np.arange(6.0).reshape(3, 2)


def total(x):
    return x.sum(axis=1)


def own(formula=total, name="mine", lower=(0, 0), upper=(10, 20), **keywords):
    return Function(name, formula, lower, upper, **keywords)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"name": ""}, "one line of text"),
        ({"name": " a"}, "one line of text"),
        ({"name": "a\nb"}, "one line of text"),
        ({"name": total}, r"Write Function\(name, formula"),
        ({"formula": [1, 2]}, "must be a callable"),
        ({"lower": 0}, r"got shapes \(1,\) and \(2,\)"),
        ({"lower": [[0, 0]], "upper": [[1, 1]]}, "flat lists"),
        ({"lower": [], "upper": []}, "from 1 to 1,000 inputs; got 0"),
        ({"lower": [0] * 1001, "upper": [1] * 1001}, "got 1,001"),
        ({"lower": [0, 20]}, "input 2 has 20 and 20"),
        ({"lower": [-1e308, 0], "upper": [1e308, 1]}, "finite distance"),
        ({"upper": [1, np.inf]}, "upper bound of mine must be finite"),
        ({"lower": ["a", "b"]}, "real numbers"),
        ({"traits": [1]}, "must be words"),
        ({"traits": None}, "must be words"),
        ({"source": 1}, "must be text"),
    ],
)
def test_refused_declarations(keywords, message):
    with pytest.raises(InputError, match=message):
        own(**keywords)


@pytest.mark.parametrize("x", [1.0, [1, 2, 3], X.T, np.zeros((1, 3, 2)), np.zeros((4, 1))])
def test_inputs_of_the_wrong_shape(x):
    for call in (own(), own().from_unit):
        with pytest.raises(InputError, match=r"must have shape \(m, 2\)"):
            call(x)


def test_points_in_every_accepted_shape():
    curve = own(lower=0, upper=2)
    assert own()([1, 2]).tolist() == curve(3).tolist() == [3]
    assert curve([1, 2]).tolist() == curve(curve.from_unit([0.5, 1])).tolist() == [1, 2]
    assert own()(np.empty((0, 2))).shape == (0,)
    assert own().from_unit([0.5, 0.5]).tolist() == [5, 10]


def test_from_unit_stays_in_the_box_and_refuses_native_inputs():
    assert own(lower=-0.1, upper=0.2).from_unit(1) == 0.2  # -0.1 + (0.2 + 0.1) is above 0.2
    with pytest.raises(InputError, match="got values from 0 to 5"):
        own().from_unit(X)


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: total(x)[:, None],
        lambda x: total(x).astype(np.float32),
        lambda x: [sum(point) for point in x],
        lambda x: total(x).squeeze(),
    ],
)
@pytest.mark.parametrize("m", [1, 2, 3])
def test_accepted_outputs(formula, m):
    y = own(formula)(X[:m])
    assert y.dtype == np.float64
    assert y.tolist() == [1, 5, 9][:m]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (lambda x: x, r"mine has shape \(3, 2\); expected \(3,\)"),
        (lambda x: x[0] + x[1], "If it takes one point, wrap it"),
        (lambda x: 1.0, r"has shape \(\); expected \(3,\)"),
        (lambda x: None, "mine returned None"),
        (lambda x: total(x) * 1j, "complex"),
        (lambda x: np.where(x[:, 0] == 2, np.nan, 0), r"failed at x = \[2.0, 3.0\]"),
        (lambda x: [0, 0, np.inf], r"failed at x = \[4.0, 5.0\]"),
    ],
)
def test_refused_outputs(formula, message):
    with pytest.raises(InputError, match=message):
        own(formula)(X)


def test_a_sum_over_the_wrong_axis_is_caught_on_a_square_batch():
    with pytest.raises(InputError, match="shape"):
        own(lambda x: x.sum(axis=0))(X[:2])


def test_a_formula_may_overwrite_its_input_and_reuse_its_output():
    buffer = np.empty(3)

    def careless(x):
        x *= 2
        return x.sum(axis=1, out=buffer)

    x, f = X.copy(), own(careless)
    first = f(x)
    f(x + 1)
    assert first.tolist() == [2, 10, 18]
    np.testing.assert_array_equal(x, X)


def test_the_box_cannot_change():
    lower = np.zeros(2)
    f = own(lower=lower)
    lower[0] = 5
    assert f.lower[0] == 0
    with pytest.raises(ValueError, match="read-only"):
        f.lower[0] = 5


def test_equality_needs_the_same_name_box_and_formula():
    assert len({own(), own()}) == 1
    assert len({own(), own(name="other"), own(lower=[1, 1]), own(lambda x: x[:, 0])}) == 4


def test_one_trait_is_not_split_into_letters():
    assert own(traits="additive").traits == {"additive"}
