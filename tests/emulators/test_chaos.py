from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pytest_vlse.emulators import PolynomialChaos
from pytest_vlse.emulators.chaos.terms import candidates, evaluate

RNG = np.random.default_rng(0)
X, NEW = RNG.random((2000, 30)), RNG.random((500, 30))


def test_candidates_are_the_terms_within_the_norm_and_the_limits():
    every = product(range(7), range(3), range(1), range(7))
    expected = {term for term in every if 0 < sum(np.power(term, 0.75)) <= 6**0.75 + 1e-9}
    assert sorted(map(tuple, candidates([9, 2, 0, 9], 6, 1000))) == sorted(expected)
    assert candidates([9] * 500, 20, 1000) is None


def test_terms_are_orthonormal():
    nodes, weights = np.polynomial.legendre.leggauss(8)
    values = evaluate(candidates([9, 9], 6, 100), (np.array([*product(nodes, nodes)]) + 1) / 2)
    gram = values.T * np.outer(weights, weights).ravel() / 4 @ values
    assert_allclose(gram, np.eye(len(gram)), atol=1e-12)


def test_a_sparse_polynomial_of_many_inputs_is_found_exactly():
    def sparse(x):
        return 3 + x[:, 0] * x[:, 29] + 2 * x[:, 7] ** 3

    model = PolynomialChaos(0).fit(X[:120], sparse(X[:120]))
    assert_allclose(model.predict(NEW), sparse(NEW), atol=1e-9)
    large = model.degrees_[np.abs(model.coefficients_) > 1e-9]
    assert list(np.flatnonzero(large.any(axis=0))) == [0, 7, 29]


def test_the_coefficients_give_ishigami_s_mean_and_variance():
    a, b, c = (2 * np.pi * X[:, :3] - np.pi).T
    y = np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a)
    mean, *rest = PolynomialChaos(0).fit(X[:500, :3], y[:500]).coefficients_
    assert (mean, np.sum(np.square(rest))) == pytest.approx((3.5, 13.845), rel=0.03)


def test_intervals_allow_for_the_choice_of_terms():
    """Among so many candidates some fit pure noise well, and their residuals would flatter."""
    y = np.random.default_rng(1).normal(size=560)
    mean, sd = PolynomialChaos(0).fit(X[:60], y[:60]).predict(NEW, return_std=True)
    assert 0.82 < np.mean(np.abs(mean - y[60:]) < 1.645 * sd) < 0.98
