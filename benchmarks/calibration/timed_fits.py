"""The fits whose CPU time speed_calibration.py records. Only it runs this file."""

from sklearn.ensemble import ExtraTreesRegressor
from sklearn.tree import DecisionTreeRegressor

import pytest_vlse as vlse

ONE_CASE = {"functions": ["borehole"], "sizes": [80], "replicates": 1, "gate": "seconds"}


@vlse.benchmark(**ONE_CASE)
def test_tree(vlse_case):
    vlse_case.evaluate(DecisionTreeRegressor())


@vlse.benchmark(**ONE_CASE)
def test_forest(vlse_case):
    vlse_case.evaluate(ExtraTreesRegressor(240))
