"""Naming and digesting the pieces of code, alike on every machine.

- `tests/test_gp.py` is a file under the project's root.
- `mine/gp.py (imported)` is a file of a package elsewhere, such as an editable install.
- `sklearn (library)` is an installed release, and has its version for a digest.
- `fit.so (built on HOST)` is machine code. Builds of one source differ, so each host has its own.
- `EPOCHS (environment variable)` and the like are no files; see surroundings.py.
"""

import hashlib
import platform
import sys
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from pathlib import Path

from pytest_vlse.results.code.libraries import Libraries
from pytest_vlse.results.code.surroundings import SUFFIXES

ABSENT = "absent"
OUTPUT = "output"  # The run wrote this file itself, so it is no part of the code.
IMPORTED = " (imported)"
LIBRARY = " (library)"
BUILT_ON = " (built on "
_MACHINE_CODE = (b"\x7fELF", b"MZ\x90\x00", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_CHUNK = 2**20


def digest(path: Path) -> str:
    """A digest of a file's content, whichever line endings git gave it."""
    content = hashlib.sha256()
    try:
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK):
                content.update(chunk if b"\0" in chunk else chunk.replace(b"\r", b""))
    except OSError:
        return ABSENT
    return content.hexdigest()[:16]


def with_host(name: str, path: Path) -> str:
    """`name`, marked with this host if the file is machine code."""
    try:
        with path.open("rb") as file:
            is_built = file.read(4) in _MACHINE_CODE
    except OSError:
        return name
    return f"{name}{BUILT_ON}{platform.node()})" if is_built else name


def present_state(names: Iterable[str], root: Path, *, elsewhere: bool = False) -> dict[str, str]:
    """What the named code is now, on this machine. Nothing is imported.

    If it ran `elsewhere`, only the sources that this machine has too are given.
    """
    libraries = Libraries()
    state = {}
    for name in names:
        if name.endswith(LIBRARY):
            if not elsewhere:
                state[name] = libraries.version(name.removesuffix(LIBRARY)) or ABSENT
        elif name.endswith(SUFFIXES) or (elsewhere and BUILT_ON in name):
            continue
        elif path := locate(name.partition(BUILT_ON)[0], root):
            state[name] = digest(path) if path.is_file() else ABSENT
    return {name: now for name, now in state.items() if not (elsewhere and now == ABSENT)}


def changed_since(
    code: Mapping[str, set[str]], root: Path, *, elsewhere: bool = False
) -> list[str]:
    """The names in a run's `code` that are now none of what the run saw."""
    inputs = (name for name, seen in code.items() if OUTPUT not in seen)
    state = present_state(inputs, root, elsewhere=elsewhere)
    return sorted(name for name, now in state.items() if now not in code[name])


def locate(name: str, root: Path) -> Path | None:
    """Where this process would find the named file."""
    if not name.endswith(IMPORTED):
        return root / name
    top, _, rest = name.removesuffix(IMPORTED).partition("/")
    package = top.partition(".")[0]
    if module := sys.modules.get(package):
        spec = vars(module).get("__spec__")
    else:
        spec = find_spec(package) if package else None
    if spec is None:
        return None
    if not rest:
        return Path(spec.origin) if spec.origin else None
    paths = [Path(folder, rest) for folder in spec.submodule_search_locations or ()]
    return next((path for path in paths if path.exists()), paths[0] if paths else None)
