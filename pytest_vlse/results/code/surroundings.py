"""The settings outside any file that shape a run: environment variables, options and the like."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from pytest_vlse.results.code import variables

OPTION = " (option)"
INI_KEY = " (ini key)"
METHOD = " (method)"
FUNCTION = " (function)"
_IGNORABLE = (variables.SUFFIX, OPTION, INI_KEY)
SUFFIXES = (*_IGNORABLE, METHOD, FUNCTION)


@dataclass(frozen=True)
class Surroundings:
    """As they were when the command began, since tests and imports set variables of their own.

    A watcher only names the variables. Their values come from here, whichever worker it is in.
    """

    digests: Mapping[str, str] = field(default_factory=dict)  # of all but the variables
    ignored: tuple[str, ...] = ()
    environment: Mapping[str, str] = field(default_factory=os.environ.copy, repr=False)

    def filled(self, code: Mapping[str, str]) -> dict[str, str]:
        """What a watcher saw, with the digests of the variables that it named."""
        files = {name: one for name, one in code.items() if not name.endswith(variables.SUFFIX)}
        return files | self._variables(code)

    def present(self, names: Iterable[str]) -> dict[str, str]:
        """The digests of the named variables, and of all other settings."""
        given = {n: one for n, one in self.digests.items() if not is_among(n, self.ignored)}
        return self._variables(names) | given

    def changed_since(self, code: Mapping[str, set[str]]) -> list[str]:
        now = self.present(code)
        return sorted(name for name in now.keys() & code.keys() if now[name] not in code[name])

    def _variables(self, names: Iterable[str]) -> dict[str, str]:
        return {
            name: variables.digest(self.environment.get(name.removesuffix(variables.SUFFIX)))
            for name in names
            if name.endswith(variables.SUFFIX) and not is_among(name, self.ignored)
        }


def is_among(name: str, ignored: Iterable[str]) -> bool:
    """Whether a setting is one of those that the user calls ignored: GPU or --gpu-id, say."""
    words = {word.lstrip("-").replace("-", "_") for word in ignored}
    return name.endswith(_IGNORABLE) and name.rpartition(" (")[0] in words


def way_out(names: Collection[str], remedy: str) -> str:
    """Advice to follow a refusal, if settings alone caused it. `remedy` has {} for their names."""
    if not names or not all(name.endswith(_IGNORABLE) for name in names):
        return ""
    words = " ".join(name.rpartition(" (")[0] for name in names)
    return f" If that cannot alter a result, {remedy.format(words)}."
