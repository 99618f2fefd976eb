"""The surrogates of SMT, the Surrogate Modeling Toolbox, and the options of its objects."""

import copy
import io
from contextlib import nullcontext, redirect_stdout
from typing import Any

from pytest_vlse.arrays import Array
from pytest_vlse.study.adapters.lineage import descends_from, name_of


def is_surrogate(model: object) -> bool:
    return descends_from(type(model), "smt.SurrogateModel")


def is_sampler(design: object) -> bool:
    return descends_from(type(design), "smt.SamplingMethod")


def options_of(owner: Any) -> dict[str, tuple[Any, Any]]:
    """The value and the default of each option. SMT has no public way to list them."""
    declared = owner.options._declared_entries
    return {
        name: (owner.options[name], entry["default"])
        for name, entry in declared.items()
        if name in owner.options
    }


def chosen_options(owner: Any) -> dict[str, Any]:
    """Copies of the options that have been set, as keywords of the owner's class."""
    options = options_of(owner).items()
    return copy.deepcopy({name: value for name, (value, unset) in options if value is not unset})


class Surrogate:
    """A fresh, seeded and quiet copy of an SMT surrogate, with the methods of a model."""

    def __init__(self, given: Any, seed: int) -> None:
        # GENN spells "no seed" as -1.
        if "seed" in given.options and given.options["seed"] in (None, -1):
            # Its generator is made by its constructor.
            self._surrogate = type(given)(**chosen_options(given) | {"seed": seed})
        elif given.training_points.get(None):
            self._surrogate = type(given)(**chosen_options(given))
        else:
            # Not a plain deepcopy: the __setstate__ of RBF, IDW and RMTS needs training points.
            self._surrogate = object.__new__(type(given))
            vars(self._surrogate).update(copy.deepcopy(vars(given), {id(given): self._surrogate}))
        self._surrogate.options["print_global"] = False

    def fit(self, x: Array, y: Array) -> None:
        self._surrogate.set_training_values(x, y)
        # Some of SMT's classes print whatever print_global says. What a user's prints is wanted.
        is_smts = name_of(type(self._surrogate)).startswith("smt.")
        with redirect_stdout(io.StringIO()) if is_smts else nullcontext():
            self._surrogate.train()

    def predict_distribution(self, x: Array, level: float) -> dict[str, Any]:
        predicted = {"mean": self._surrogate.predict_values(x)}
        if self._surrogate.supports["variances"]:  # All have the method, but not all the ability.
            predicted["var"] = self._surrogate.predict_variances(x)
        return predicted
