"""The files and variables that a simulator's code mentions.

Python cannot hear a compiled library or another process open a file, but the file's name is
usually written somewhere in the code.
"""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from modulefinder import ModuleFinder
from pathlib import Path

SCRIPTS = (".py", ".sh", ".r", ".jl", ".m")

_FILE_NAME = re.compile(r"[^\0\n*?<>|%{}]{1,500}\.[A-Za-z]\w{0,9}")
_COMMENT = re.compile(r"(^|\s)#.*")
_QUOTED = re.compile(r"""["']([^"'\n]+)["']""")


@dataclass
class Mentions:
    """What lies within a formula's reach."""

    texts: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)  # of the globals and attributes that it uses

    def variables(self) -> dict[str, str]:
        """The environment variables that it names, whole or by a prefix such as SIM_."""
        if self.names.isdisjoint(("environ", "getenv")):
            return {}
        prefixes = tuple(text for text in self.texts if re.fullmatch(r"[A-Z]\w*_", text))
        return {
            name: value
            for name, value in os.environ.items()
            if (name in self.texts or name.startswith(prefixes))
            and not name.startswith(("PYTEST_", "_"))
        }

    def data_files(self) -> set[str]:
        """Each file name in each folder that it mentions, whether or not there is such a file."""
        sources = {text for text in self.texts if text.endswith(".py")}
        folders = {*folders_among(self.texts), *(os.path.dirname(file) for file in sources)}  # noqa: PTH120 (any text)
        return set(_joined(folders, filter(_FILE_NAME.fullmatch, self.texts - sources)))

    def modules(self) -> set[str]:
        """The files of the modules that it may import by a name in a string."""
        if self.names.isdisjoint(("import_module", "__import__")):
            return set()
        return {getattr(sys.modules.get(text), "__file__", "") or "" for text in self.texts} - {""}


def folders_among(texts: Iterable[str]) -> set[str]:
    """Those that are folders, and the working folder."""
    return {"", *filter(os.path.isdir, texts)}


def named_by_command(words: set[str], folder: str) -> set[str]:
    """The paths that a command may mean, after any `cd`, and the module of `python -m`."""
    folders = {folder, *folders_among(_joined([folder], words))} - ({""} if folder else set())
    found = set(_joined(folders, words))
    for module in (word for word in words if "-m" in words and re.fullmatch(r"\w[\w.]*", word)):
        for place in folders:
            found |= _imported(place, module=module) | _imported(place, module=f"{module}.__main__")
    return found


def named_by_script(script: str, folders: Iterable[str]) -> set[str]:
    """The files that a script mentions and, for Python, the modules beside it that it imports."""
    path = Path(script).absolute()
    text = _COMMENT.sub("", path.read_text(errors="replace"))
    words = re.findall(r"[\w./-]+", text) if path.suffix == ".sh" else _QUOTED.findall(text)
    found = set(_joined({str(path.parent), *folders}, filter(_FILE_NAME.fullmatch, words)))
    return found | _imported(str(path.parent), script=script) if path.suffix == ".py" else found


def _imported(folder: str, *, script: str = "", module: str = "") -> set[str]:
    """The files in `folder` that a script or a module imports, directly or not, and its own."""
    finder = ModuleFinder([str(Path(folder).absolute())])
    with suppress(SyntaxError, ImportError, AttributeError):  # the last, at a namespace package
        if script:
            finder.run_script(script)
        else:
            finder.import_hook(module)
    return {vars(found)["__file__"] for found in finder.modules.values()} - {None}


def _joined(folders: Iterable[str], names: Iterable[str]) -> Iterator[str]:
    return (str(Path(folder, name).absolute()) for name in names for folder in folders)
