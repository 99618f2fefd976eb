"""Two multistart GPs and extra trees, intact and damaged, on the quick suite."""

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

import pytest_vlse as vlse

from .textbook_gp import TextbookGP

POOL = 40
INTACT_SEEDS = 6
GPS = {"GP": vlse.emulators.GP, "textbook GP": TextbookGP}
MODELS = GPS | {"trees": lambda random_state: ExtraTreesRegressor(20, random_state=random_state)}
GP_DAMAGE = {
    "isotropic": {"isotropic": True},
    "nugget": {"nugget": 1e-4},
    "5 iterations": {"max_iterations": 5},
    "one start": {"starts": 1},
}


class Disturbed:
    """A model with its rows in another order, its data rounded differently, or its sd scaled."""

    def __init__(self, model, how, seed):
        self.model, self.how, self.rng = model, how, np.random.default_rng(seed)

    def fit(self, x, y):
        if self.how == "reordered":
            order = self.rng.permutation(len(y))
            x, y = x[order], y[order]
        if self.how == "rounded":
            x, y = (a * (1 + 1e-15 * self.rng.normal(size=a.shape)) for a in (x, y))
        self.model.fit(x, y)

    def predict_distribution(self, x, level):
        if isinstance(self.model, ExtraTreesRegressor):
            return {"mean": self.model.predict(x)}
        mean, sd = self.model.predict(x, return_std=True)
        return {"mean": mean, "sd": sd * {"narrow": 2 / 3, "wide": 4}.get(self.how, 1)}


@vlse.benchmark(replicates=POOL)
def test_fits(vlse_case):
    seed = vlse_case.seed
    for model, build in MODELS.items():
        for k in range(INTACT_SEEDS):
            vlse_case.evaluate(build(random_state=seed + k), name=f"{model}/intact/{k}")
        for how in ("reordered", "rounded", *("narrow", "wide") * (model in GPS)):
            disturbed = Disturbed(build(random_state=seed), how, seed)
            vlse_case.evaluate(disturbed, name=f"{model}/{how}/0")
    for model, build in GPS.items():
        for name, damage in GP_DAMAGE.items():
            vlse_case.evaluate(build(random_state=seed, **damage), name=f"{model}/{name}/0")
