"""The two searches of the R package lhs."""

from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from pytest_vlse.designs import lhd, maximin_greedy, s_optimal_sweeps


# Means over 10,000 designs of lhs 1.1.6 (4,000 in the last row), moved to their cells' midpoints.
@pytest.mark.parametrize(
    ("design", "n", "d", "least_distance", "sum_of_reciprocals"),
    [
        (maximin_greedy, 8, 2, 0.19838, 59.234),
        (maximin_greedy, 20, 3, 0.17357, 320.609),
        (maximin_greedy, 24, 6, 0.38177, 296.682),
        (s_optimal_sweeps, 8, 2, 0.29634, 54.349),
        (s_optimal_sweeps, 20, 3, 0.26136, 307.739),
        (s_optimal_sweeps, 24, 6, 0.56070, 285.655),
    ],
)
def test_is_on_average_as_good_as_lhs(design, n, d, least_distance, sum_of_reciprocals):
    distances = np.array([pdist(design(n, d, seed, placement="midpoints")) for seed in range(900)])
    for values, mean in (
        (distances.min(axis=1), least_distance),
        (np.sum(1 / distances, axis=1), sum_of_reciprocals),
    ):
        assert abs(values.mean() - mean) < 4 * values.std() / np.sqrt(len(values))


def slow_sweeps(x, sweeps, tolerance):
    for _ in range(sweeps):
        gains = []
        for k in range(x.shape[1]):
            trials = []
            for r, s in combinations(range(len(x)), 2):
                trials.append(x.copy())
                trials[-1][[r, s], k] = x[[s, r], k]
            best = min(trials, key=lambda trial: np.sum(1 / pdist(trial)))
            gains.append(np.sum(1 / pdist(x)) - np.sum(1 / pdist(best)))
            if gains[-1] < 1e-12:
                return x
            x = best
            if gains[-1] < tolerance * gains[0]:
                return x
    return x


@pytest.mark.parametrize(("sweeps", "tolerance"), [(1, 0.1), (2, 0.1), (2, 0.7), (50, 0)])
@pytest.mark.parametrize("seed", range(3))
def test_sweeps_make_the_swaps_of_a_search_that_recomputes_everything(sweeps, tolerance, seed):
    expected = slow_sweeps(np.floor(lhd(11, 4, seed) * 11), sweeps, tolerance)
    x = s_optimal_sweeps(11, 4, seed, sweeps=sweeps, tolerance=tolerance)
    assert np.array_equal(np.floor(x * 11), expected)
