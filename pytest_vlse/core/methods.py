"""Every method that can be asked for by name, one row each. Nothing is imported until it is used.

Other packages add names through the entry-point groups `pytest_vlse.emulators` and
`pytest_vlse.designs`.
"""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib import metadata
from importlib.util import find_spec
from typing import Any, Literal

from pytest_vlse.core.errors import InputError, unknown_name

MethodKind = Literal["emulator", "design"]


@dataclass(frozen=True)
class Method:
    """A method that has a name. Size limits are not listed here: the method raises `LimitError`."""

    kind: MethodKind
    name: str
    source: str  # module:attribute; a leading dot stands for this package's emulators or designs
    description: str  # LaTeX, to follow "<name> is"; what it cites is in references.bib
    printed: str = ""  # its name in a report's figures, tables and sentences
    settings: Mapping[str, object] = field(default_factory=dict)
    needs: Mapping[str, str] = field(default_factory=dict)  # optional module -> its package
    on_noise: str = ""  # the method that this name stands for on noisy cases
    # Settings that replace those above where the outputs are known to be exact. A stored data set
    # does not count as exact: its runs may be rounded, or carry a solver's or a Monte Carlo error.
    on_exact: Mapping[str, object] = field(default_factory=dict)
    interpolates: bool = False  # whether it must pass through its training outputs
    sequential: bool = False  # whether a design is a policy (x, y, rng)
    in_survey: bool = True  # False if another row gives the same results there
    # Version numbers of its means and of its intervals. Raise one when a release changes them, so
    # that the gate does not blame a user's design for the change.
    edition: tuple[int, int] = (1, 1)
    edition_on_noise: tuple[int, int] = (1, 1)  # the same, for this name on noisy cases

    @property
    def attribute(self) -> str:
        return self.source.partition(":")[2]

    def definition(self) -> Any:
        """The class or function that the row names."""
        if missing := [package for module, package in self.needs.items() if not find_spec(module)]:
            raise InputError(
                f"The {self.kind} {self.name!r} needs a library that is not installed. "
                f"Run: pip install {' '.join(missing)}"
            )
        home = f"pytest_vlse.{self.kind}s" if self.source.startswith(".") else ""
        try:
            return pkgutil.resolve_name(home + self.source)
        except (ImportError, AttributeError, OSError) as error:
            raise InputError(
                f"The {self.kind} {self.name!r} cannot be imported ({error}). "
                f"Install or repair {getattr(error, 'name', None) or self.source}, or leave it out."
            ) from error

    def load(self) -> Any:
        """What `evaluate` or `evaluate_design` takes: the definition with the row's settings."""
        return partial(self.definition(), **self.settings) if self.settings else self.definition()


_emulator = partial(Method, "emulator")
_design = partial(Method, "design")
# Another library's model that has settings for noisy outputs and for exact ones.
_wrapped = partial(_emulator, settings={"noisy": True}, on_exact={"noisy": False})

# Emulators are listed simplest first, which is how `vlse choose` breaks ties.
BUILT_IN = (
    _emulator("mean", ".simple:Mean", "the mean of the training outputs", printed="Mean"),
    _emulator("linear", ".simple:Linear", "a linear regression", printed="Linear"),
    _emulator(
        "gp",
        ".gp:GP",
        r"a Gaussian process \citep{sacks1989}",
        on_noise="gp_nugget",
        edition_on_noise=(2, 4),
        edition=(1, 3),
        printed="GP",
    ),
    _emulator(
        "gp_nugget",
        ".gp:GP",
        r"a Gaussian process with an estimated nugget \citep{sacks1989}",
        settings={"nugget": True},
        edition=(1, 3),
        printed="GP-nugget",
    ),
    _emulator(
        "auto",
        ".auto:AutoGP",
        r"a weighted average of Gaussian processes \citep{sacks1989} with warps and trends",
        printed="AutoGP",
        edition=(3, 3),
    ),
    _emulator(
        "tgp",
        ".treed_gp:TreedGP",
        r"a Bayesian treed Gaussian process \citep{gramacy2008}",
        edition=(1, 2),
        printed="TGP",
    ),
    _emulator(
        "bass",
        ".bass:BASS",
        r"Bayesian adaptive spline surfaces \citep{francom2020}",
        edition=(1, 2),
        printed="BASS",
    ),
    _emulator(
        "cgp",
        ".composite_gp:CompositeGP",
        r"a composite Gaussian process \citep{ba2012}",
        edition=(1, 2),
        interpolates=True,
        printed="CGP",
    ),
    _emulator(
        "bayes_gp",
        ".bayesian_gp:BayesianGP",
        r"a fully Bayesian Gaussian process \citep[see][]{chen2016}",
        edition=(2, 2),
        interpolates=True,
        printed="Bayesian GP",
    ),
    _emulator(
        "forest",
        ".wrapped.scikit_learn:Forest",
        r"a random forest \citep{breiman2001}",
        printed="Random forest",
    ),
    _emulator(
        "boosting",
        ".wrapped.scikit_learn:Boosting",
        r"gradient boosting of trees \citep{friedman2001}",
        printed="Boosting",
    ),
    _wrapped(
        "mlp",
        ".wrapped.scikit_learn:MLP",
        "a neural network with one hidden layer",
        edition=(2, 2),
        printed="MLP",
    ),
    _emulator(
        "vecchia",
        ".vecchia:VecchiaGP",
        r"a Gaussian process with the scaled Vecchia approximation \citep{katzfuss2022}",
        on_exact={"noisy": False},
        edition=(1, 2),
        printed="Vecchia GP",
    ),
    _emulator(
        "rgasp",
        ".robust_gp:RobustGP",
        r"a robust Gaussian process \citep{gu2018}",
        on_noise="rgasp_nugget",
        edition_on_noise=(2, 2),
        printed="RobustGaSP",
    ),
    _emulator(
        "rgasp_nugget",
        ".robust_gp:RobustGP",
        r"a robust Gaussian process with an estimated nugget \citep{gu2018}",
        settings={"nugget": True},
        printed="RobustGaSP-nugget",
    ),
    _emulator(
        "pce",
        ".chaos:PolynomialChaos",
        r"a sparse polynomial chaos expansion \citep{blatman2011}",
        printed="PCE",
    ),
    _emulator(
        "pca_gp",
        "pytest_vlse.study.components:Components",
        r"a Gaussian process on each principal component of the outputs \citep{higdon2008}",
        in_survey=False,
        printed="PCA-GP",
    ),
    _wrapped(
        "bart",
        ".wrapped.bart:BART",
        r"Bayesian additive regression trees \citep{chipman2010}, by stochtree",
        needs={"stochtree": "stochtree"},
        edition=(2, 2),
        printed="BART",
    ),
    _wrapped(
        "bppr",
        ".wrapped.bayes_ppr:BayesPPR",
        r"Bayesian projection pursuit regression \citep{collins2024}, by pyBayesPPR",
        needs={"pyBayesPPR": "pyBayesPPR"},
        edition=(1, 2),
        printed="BayesPPR",
    ),
    _wrapped(
        "botorch",
        ".wrapped.botorch_gp:BoTorchGP",
        r"the default Gaussian process of BoTorch \citep{balandat2020}",
        needs={"botorch": "botorch"},
        edition=(2, 2),
        printed="BoTorch",
    ),
    _wrapped(
        "gpboost",
        ".wrapped.gpboost_gp:GPBoostGP",
        r"the Gaussian process of GPBoost \citep{sigrist2022}",
        needs={"gpboost": "gpboost"},
        edition=(1, 2),
        printed="GPBoost",
    ),
    _wrapped(
        "smt",
        ".wrapped.smt_kriging:SMTKriging",
        r"the kriging of the Surrogate Modeling Toolbox \citep{saves2024}",
        needs={"smt": "smt"},
        edition=(2, 2),
        printed="SMT",
    ),
    _wrapped(
        "hetgp",
        ".wrapped.het_gp:HetGP",
        r"a heteroscedastic Gaussian process \citep{binois2018}, by hetGPy",
        needs={"hetgpy": "hetgpy"},
        printed="hetGP",
    ),
    _emulator(
        "surmise",
        ".wrapped.surmise_pcgp:SurmisePCGP",
        r"the principal component Gaussian process of surmise \citep{higdon2008,plumlee2026}",
        needs={"surmise": "surmise"},
        printed="surmise",
    ),
    _design("uniform", ".sampling:uniform", "a uniform random sample", printed="Uniform"),
    _design(
        "lhd", ".sampling:lhd", r"a random Latin hypercube \citep{mckay1979}", printed="Random LHD"
    ),
    _design("sobol", ".sampling:sobol", r"a Sobol' sequence \citep{sobol1967}", printed="Sobol'"),
    _design(
        "halton", ".sampling:halton", r"a Halton sequence \citep{halton1960}", printed="Halton"
    ),
    _design(
        "maximin",
        ".annealed:maximin",
        r"a maximin Latin hypercube \citep{johnson1990,morris1995}",
        printed="Maximin LHD",
    ),
    _design(
        "s_optimal",
        ".annealed:s_optimal",
        r"an S-optimal Latin hypercube \citep{stocki2005}",
        printed="S-optimal LHD",
    ),
    _design(
        "maxpro",
        ".annealed:maxpro",
        r"a maximum projection Latin hypercube \citep{joseph2015}",
        printed="MaxPro LHD",
    ),
    _design(
        "maxpro_refined",
        ".annealed:maxpro_refined",
        r"a maximum projection design \citep{joseph2015}",
        printed="MaxPro",
    ),
    _design(
        "maximin_greedy",
        ".thesis:maximin_greedy",
        r"a greedy maximin Latin hypercube \citep{johnson1990}",
        printed="Greedy maximin LHD",
    ),
    _design(
        "s_optimal_sweeps",
        ".thesis:s_optimal_sweeps",
        r"a Latin hypercube improved by columnwise swaps \citep{stocki2005}",
        printed="Columnwise LHD",
    ),
    _design(
        "orthogonal_array",
        ".orthogonal:orthogonal_array",
        "an orthogonal array",
        printed="Orthogonal array",
    ),
    _design(
        "alm",
        ".sequential:alm",
        r"a sequential design of greatest predictive variance \citep{mackay1992}",
        sequential=True,
        printed="ALM",
    ),
    _design(
        "alc",
        ".sequential:alc",
        r"a sequential design of greatest fall in integrated variance \citep{cohn1996}",
        sequential=True,
        printed="ALC",
    ),
)


@cache
def built_in(kind: MethodKind) -> Mapping[str, Method]:
    return {method.name: method for method in BUILT_IN if method.kind == kind}


def known(kind: MethodKind) -> dict[str, Method]:
    """The built-in methods, then those of other packages, which cannot take a built-in's name."""
    found = dict(built_in(kind))
    for point in metadata.entry_points(group=f"pytest_vlse.{kind}s"):
        found.setdefault(point.name, Method(kind, point.name, f"{point.module}:{point.attr}", ""))
    return found


@cache
def get(kind: MethodKind, name: str, *, noisy: bool = False, exact: bool = False) -> Method:
    """The method that a name stands for, which can depend on whether outputs are noisy or exact."""
    choices = built_in(kind) if name in built_in(kind) else known(kind)
    if name not in choices:
        raise unknown_name(kind, name, choices)
    method = choices[name]
    if noisy and method.on_noise:
        return replace(choices[method.on_noise], edition=method.edition_on_noise)
    if exact and method.on_exact:
        return replace(method, settings={**method.settings, **method.on_exact})
    return method


def build(name: str) -> Any:
    """A new instance of the built-in emulator of this name."""
    return get("emulator", name).load()()


def edition_of(model: object) -> tuple[int, int]:
    """The edition of the built-in emulator that `model` is or derives from; otherwise (1, 1)."""
    rows = exports("emulator")
    for base in type(model).__mro__:
        if base.__module__.startswith("pytest_vlse.") and base.__name__ in rows:
            return rows[base.__name__].edition
    return 1, 1


@cache
def exports(kind: MethodKind) -> dict[str, Method]:
    """The rows of the classes or functions that `vlse.emulators` or `vlse.designs` offers."""
    return {method.attribute: method for method in reversed([*built_in(kind).values()])}
