"""Reference emulators, as scikit-learn estimators."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pytest_vlse.emulators.bass import BASS
    from pytest_vlse.emulators.bayesian_gp import BayesianGP
    from pytest_vlse.emulators.composite_gp import CompositeGP
    from pytest_vlse.emulators.floors import Linear, Mean
    from pytest_vlse.emulators.gp import GP
    from pytest_vlse.emulators.treed_gp import TreedGP

__all__ = ["BASS", "GP", "BayesianGP", "CompositeGP", "Linear", "Mean", "TreedGP"]

# The name in `against` -> the module and class. They load on first use: scikit-learn and Numba
# take seconds to import.
BY_NAME = {
    "gp": ("gp", "GP"),
    "tgp": ("treed_gp", "TreedGP"),
    "bass": ("bass", "BASS"),
    "cgp": ("composite_gp", "CompositeGP"),
    "bayes_gp": ("bayesian_gp", "BayesianGP"),
    "mean": ("floors", "Mean"),
    "linear": ("floors", "Linear"),
}


def build(name: str) -> Any:
    """The built-in emulator of this name, with default settings."""
    return _load(*BY_NAME[name])()


def _load(module: str, class_name: str) -> Any:
    return getattr(import_module(f"{__name__}.{module}"), class_name)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, class_name in BY_NAME.values():
            if class_name == name:
                return _load(module, class_name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
