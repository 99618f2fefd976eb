"""The normal predictive distribution of each kept state."""

import math
from typing import NamedTuple

import numpy as np

from pytest_vlse.arrays import Array
from pytest_vlse.compiled import compiled
from pytest_vlse.emulators.algebra.lanes import (
    WIDTH,
    load,
    minus_product,
    plus_product,
    product,
    store,
    zeros,
)
from pytest_vlse.emulators.panels import (
    TILE,
    correlate,
    empty_panels,
    inner,
    solve,
    solve_transposed,
    tile_products,
)
from pytest_vlse.emulators.treed_gp.leaf import (
    Indices,
    Runs,
    Workspace,
    condition,
    gather,
    padded,
    workspace,
)
from pytest_vlse.emulators.treed_gp.sampler import Trace
from pytest_vlse.emulators.treed_gp.tree import LEAF, find_leaf


class _Query(NamedTuple):
    """The points to predict at, and room for the work."""

    x: Array
    regressors: Array
    with_sd: bool
    labels: Indices  # (states, m): of the leaf that each point falls in
    leaf_of: Indices  # of the runs
    wanted: Indices  # the points that the present leaf serves
    coefficients: Array  # b~
    weights: Array  # K^-1 (y - F b~)
    correlations: Array  # k, for WIDTH points
    trend: Array  # f
    answers: Array  # the mean, and the variance over sigma^2


def state_moments(
    runs: Runs, trace: Trace, x: Array, regressors: Array, with_sd: bool
) -> tuple[Array, Array]:
    """The mean and sd of each state at each point, both of shape (states, m).

    With h = f - F' K^-1 k, the mean is f' b~ + k' K^-1 (y - F b~) and the variance is
    sigma^2 (1 + g - k' K^-1 k + h' V h). The sd is 0 unless `with_sd`.
    """
    shape, rows, terms = (len(trace.nodes), len(x)), len(runs.x) + TILE, regressors.shape[1]
    query = _Query(
        x,
        regressors,
        with_sd,
        labels=np.empty(shape, np.intp),
        leaf_of=np.empty(len(runs.x), np.intp),
        wanted=np.empty(len(x), np.intp),
        coefficients=np.empty(terms),
        weights=np.empty(rows),
        correlations=empty_panels(rows),
        trend=empty_panels(terms + TILE),
        answers=empty_panels(2),
    )
    means, sds = np.empty(shape), np.zeros(shape)
    _predict(runs, trace, workspace(runs), query, means, sds)
    return means, sds


@compiled(no_cfunc_wrapper=True, nogil=True)
def _predict(
    runs: Runs, trace: Trace, work: Workspace, query: _Query, means: Array, sds: Array
) -> None:
    """A leaf often lasts for many states, even as its edges shift; it is worked out once."""
    states, m = means.shape
    for state in range(states):
        nodes = trace.nodes[state]
        for point in range(m):
            query.labels[state, point] = nodes[find_leaf(nodes, query.x, point)]["label"]
    for first in range(states):
        nodes = trace.nodes[first]
        for run in range(len(runs.x)):
            query.leaf_of[run] = find_leaf(nodes, runs.x, run)
        for leaf in range(nodes[0]["end"]):
            label, nugget = nodes[leaf]["label"], nodes[leaf]["nugget"]
            if nodes[leaf]["axis"] != LEAF or _sd(trace, first - 1, label) >= 0:
                continue
            stop = first + 1
            while _sd(trace, stop, label) >= 0:
                stop += 1
            served = _select(query, label, first, stop)
            if served == 0:
                continue
            count = gather(runs, query.leaf_of, leaf, work)
            condition(runs, count, trace.ranges[first, leaf], nugget, work)
            _weigh(count, work, query)
            for start in range(0, served, WIDTH):
                lanes = min(WIDTH, served - start)
                _krige(count, nugget, work, query, start, lanes)
                for state in range(first, stop):
                    sd = _sd(trace, state, label)
                    for lane in range(lanes):
                        point = query.wanted[start + lane]
                        if query.labels[state, point] == label:
                            means[state, point] = query.answers[0, lane]
                            sds[state, point] = sd * query.answers[1, lane]


@inner
def _sd(trace: Trace, state: int, label: int) -> float:
    """The sigma of the leaf with this label, or -1 if the state has no such leaf."""
    if 0 <= state < len(trace.nodes):
        for i in range(trace.nodes[state, 0]["end"]):
            node = trace.nodes[state, i]
            if node["axis"] == LEAF and node["label"] == label:
                return math.sqrt(node["variance"])
    return -1.0


@inner
def _select(query: _Query, label: int, first: int, stop: int) -> int:
    """List and count the points that fall in a leaf in any of these states."""
    served = 0
    for point in range(len(query.x)):
        for state in range(first, stop):
            if query.labels[state, point] == label:
                query.wanted[served] = point
                served += 1
                break
    return served


@inner
def _weigh(count: int, work: Workspace, query: _Query) -> None:
    """Find the coefficients and weights of the conditioned leaf."""
    rows, terms = padded(count), len(query.coefficients)
    for i in range(rows):
        query.weights[i] = work.whitened[terms // WIDTH * rows + i, terms % WIDTH]
    for j in range(terms - 1, -1, -1):
        rest = work.gram[terms, j]
        for i in range(j + 1, terms):
            rest -= work.gram[i, j] * query.coefficients[i]
        coefficient = query.coefficients[j] = rest / work.gram[j, j]
        for i in range(rows):
            query.weights[i] -= coefficient * work.whitened[j // WIDTH * rows + i, j % WIDTH]
    solve_transposed(work.factor, work.reciprocals, query.weights, rows)


@inner
def _krige(
    count: int, nugget: float, work: Workspace, query: _Query, start: int, lanes: int
) -> None:
    """Fill in the answers for one panel of the wanted points."""
    rows, terms, trend = padded(count), len(query.coefficients), query.trend
    for lane in range(lanes):
        point = query.wanted[start + lane]
        for k in range(len(work.stretch)):
            work.probes[k, lane] = query.x[point, k] * work.stretch[k]
        for j in range(terms):
            trend[j, lane] = query.regressors[point, j] - work.origin[j]
    correlate(work.points, work.probes, query.correlations, 0, rows)
    mean = product(work.origin[terms], 1.0)
    for j in range(terms):
        mean = plus_product(mean, query.coefficients[j], load(trend, j))
    for i in range(count):
        mean = plus_product(mean, query.weights[i], load(query.correlations, i))
    store(query.answers, 0, mean)
    if not query.with_sd:
        return

    solve(work.factor, work.reciprocals, query.correlations, 0, rows)
    share = plus_product(zeros(), 1 + nugget, 1.0)
    for i in range(count):
        share = minus_product(share, load(query.correlations, i), load(query.correlations, i))
    for tile in range(0, terms, TILE):
        top = tile // WIDTH * rows
        explained = tile_products(work.whitened, top, tile % WIDTH, query.correlations, 0, rows)
        for j in range(tile, min(tile + TILE, terms)):
            h = minus_product(load(trend, j), explained[j - tile], 1.0)
            for k in range(j):
                h = minus_product(h, work.gram[j, k], load(trend, k))
            h = product(h, 1 / work.gram[j, j])
            store(trend, j, h)
            share = plus_product(share, h, h)
    store(query.answers, 1, share)
    for lane in range(lanes):
        query.answers[1, lane] = math.sqrt(max(query.answers[1, lane], 0.0))
