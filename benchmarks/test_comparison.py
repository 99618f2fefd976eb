"""`make benchmark`: how does a scikit-learn regressor fare against established emulators?"""

from sklearn.ensemble import ExtraTreesRegressor

import pytest_vlse as vlse


@vlse.benchmark(functions="quick", sizes=["5d", "10d"], against=["auto", "gp", "linear"])
def test_extra_trees(vlse_case):
    vlse_case.evaluate(ExtraTreesRegressor(n_estimators=30, random_state=vlse_case.seed))
