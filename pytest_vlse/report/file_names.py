"""File names from users' names."""

import re
import unicodedata


class Stems:
    """Hands out stems that are safe in any file system, in LaTeX and in a link, and never twice."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def take(self, name: str) -> str:
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
        stem = base = "-".join(re.findall(r"[a-z0-9]+", letters))[:80]
        count = 1
        while stem in self._taken:
            count += 1
            stem = f"{base}-{count}"
        self._taken.add(stem)
        return stem
