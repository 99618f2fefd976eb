"""Checking an emulator's whole-number options."""

from numbers import Integral

from pytest_vlse.errors import InputError


def check_counts(model: object, **least: int) -> None:
    """Refuse any of the named options that is not an integer of at least the given value."""
    for name, limit in least.items():
        given = getattr(model, name)
        if isinstance(given, bool) or not isinstance(given, Integral) or int(given) < limit:
            raise InputError(f"{name} must be an integer of at least {limit}; got {given!r}.")
