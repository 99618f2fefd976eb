"""When a league has too many methods for a legend or a column each, and how to order them then."""

import re
from collections.abc import Iterable, Sized

MOST_SIDE_BY_SIDE = 8


def are_many(methods: Sized) -> bool:
    return len(methods) > MOST_SIDE_BY_SIDE


def by_name(methods: Iterable[str]) -> list[str]:
    """Alphabetical, with numbers in their own order, so that related names stay together."""

    def key(name: str) -> tuple[list[str | float], str]:
        parts = re.split(r"(\d+(?:\.\d+)?)", name.casefold())
        return [float(part) if index % 2 else part for index, part in enumerate(parts)], name

    return sorted(methods, key=key)
