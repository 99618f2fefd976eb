"""The study behind designs-1.json, which release 0.1.0 saved with `--vlse-save`."""

import os

import pytest_vlse as vlse

GRID = {"compare": "designs", "functions": "franke", "sizes": "10d", "replicates": 5}


def design(n, d, rng):
    return vlse.designs.lhd(n, d, rng) * float(os.environ.get("SHRINK", 1))


@vlse.benchmark(**GRID)
def test_default(vlse_case):
    vlse_case.evaluate_design(design)


@vlse.benchmark(**GRID, noise=0.1)
def test_noisy(vlse_case):
    vlse_case.evaluate_design(design)


@vlse.benchmark(**GRID, emulator=vlse.emulators.GP("matern2"))
def test_matern(vlse_case):
    vlse_case.evaluate_design(design)


@vlse.benchmark(**GRID, emulator="bayes_gp")
def test_bayesian(vlse_case):
    vlse_case.evaluate_design(design)
