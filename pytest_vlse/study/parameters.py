"""The settings of a model or design as text, by which a verdict says what changed."""

from collections.abc import Iterator
from functools import partial

from pytest_vlse.study.adapters import estimators, smt
from pytest_vlse.study.labels import constructor_arguments, text_of

_MOST_PARAMETERS = 100
_DEEPEST = 4


def parameters_of(method: object, case_seed: int) -> dict[str, str]:
    """Every setting, defaults too, since a commit may change a default. Those of a part are
    named as scikit-learn names them: svr__C."""
    found = {}
    for name, value in _settings(method, ""):
        is_case_seed = type(value) is int and value == case_seed
        found[name] = "vlse_case.seed" if is_case_seed else text_of(value)
        if len(found) == _MOST_PARAMETERS:
            break
    return found


def _settings(method: object, prefix: str) -> Iterator[tuple[str, object]]:
    for name, value in _own_settings(method).items():
        if estimators.is_estimator(value) and prefix.count("__") < _DEEPEST:
            yield prefix + name, type(value)
            yield from _settings(value, f"{prefix}{name}__")
        else:
            yield prefix + name, value


def _own_settings(method: object) -> dict[str, object]:
    if isinstance(method, partial):
        return dict(method.keywords)
    if smt.is_surrogate(method) or smt.is_sampler(method):
        return {name: value for name, (value, _) in smt.options_of(method).items()}
    settings = {name: value for name, (value, _) in constructor_arguments(method).items()}
    if "random_state" not in settings and hasattr(method, "random_state"):
        settings["random_state"] = method.random_state
    for name in ("steps", "estimators"):  # the named parts of a pipeline or an ensemble
        if isinstance(parts := settings.get(name), list) and all(map(_is_named, parts)):
            del settings[name]
            settings |= dict(parts)
    return settings


def _is_named(part: object) -> bool:
    return isinstance(part, tuple) and len(part) == 2 and isinstance(part[0], str)
