"""Serving the runs that are kept, and simulating each of the others once."""

import json
import os
import secrets
import sys
import time
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from pytest_vlse.core.arrays import Array
from pytest_vlse.core.code_identity import file_digest
from pytest_vlse.core.errors import InputError, counted, whole_number
from pytest_vlse.core.settings import slug, switch
from pytest_vlse.functions.cache.check import disagreements, mismatch
from pytest_vlse.functions.cache.fingerprint import BYTECODE, Fingerprint
from pytest_vlse.functions.cache.sources import Sources
from pytest_vlse.functions.cache.store import Key, OutputsByKey, Store, Version, opened

Simulate = Callable[..., Array]  # of the points and, if they have any, their seeds
Announce = Callable[["Cache", str], None]

_CHOICE_OF_VERSION = Key("version", "")  # It is claimed like a point, so one process makes it.
_IF_RANDOM = "If it never repeats its outputs, give it check=False."
_IF_HARMLESS = "If its outputs are the same, call its reuse_cached_runs()."
_WAIT_SECONDS = 0.1
_SETTLED_SECONDS = 3  # An edit may leave a file's time as it is, within a tick of the clock.

_open_runs: list[tuple[str, Announce]] = []


@contextmanager
def one_run(run_id: str, announce: Announce) -> Iterator[None]:
    """Check each cache once among all the processes that give this id.

    `announce` is called in place of a warning, in the process that sets a cache aside.
    """
    _open_runs.append(run := (run_id, announce))
    try:
        yield
    finally:
        _open_runs.remove(run)


def current_run_id() -> str:
    """The id of the run that is open, or ""."""
    return _open_runs[-1][0] if _open_runs else ""


class Cache:
    """The runs of one simulator. `definition` holds its formula and whatever else defines it."""

    def __init__(
        self,
        name: str,
        folder: Any,
        definition: dict[str, Any],
        *,
        batch: int = 1,
        depends_on: Any = (),
        version: str | int | None = None,
        check: bool = True,
    ) -> None:
        self._name = name
        folder = _in_work_tree(_path(folder, f"The cache of {name}"))
        self.path = folder / f"{slug(name) or 'runs'}.sqlite"
        self.is_checked = switch(check, "check")
        self._batch = whole_number(batch, f"The batch of {name}", 1)
        if version is not None and type(version) not in (str, int):
            raise InputError(f'The version of {name} must be text, such as "2"; got {version!r}.')
        self._version = version
        settings = {"name": name, "version": str(version), "grid": None} | definition
        # As bytes, which count in a fingerprint wherever they came from.
        self._definition = {key: repr(value).encode() for key, value in settings.items()}
        self._definition["formula"] = definition.get("formula", b"")
        self._sources = Sources()
        self._id = uuid.uuid4()
        self.versions_started = 0  # by this object, because no stored one passed the check
        is_list = isinstance(depends_on, Iterable) and not isinstance(depends_on, str)
        given = depends_on if is_list else [depends_on]
        self._depends_on = [_path(entry, f"The depends_on of {name}") for entry in given]
        for path in self._depends_on:
            if not path.exists():
                raise InputError(f"{name} depends on {path}, which does not exist. Mend the path.")
            if self.path.is_relative_to(path):
                raise InputError(f"{name} depends on {path}, which holds its cache. Move one.")

    def outputs(
        self, points: Array, simulate: Simulate, seeds: Sequence[int] | None = None
    ) -> Array:
        """A row of outputs for each point, or for each pair of a point and its seed."""
        keys = _keys(points, seeds)
        with opened(self.path) as store:
            while not (version := self._accepted(store)):
                with store.claimed([_CHOICE_OF_VERSION]) as is_my_turn:
                    if is_my_turn and not self._accepted(store):
                        version = self._choose_version(store, keys, simulate)
                        break
                time.sleep(_WAIT_SECONDS)
            found = store.find(version.id, keys)
            while missing := [key for key in dict.fromkeys(keys) if key not in found]:
                for first in range(0, len(missing), self._batch):
                    with store.claimed(missing[first : first + self._batch]) as mine:
                        found |= store.find(version.id, mine)  # Their last owner may have run them.
                        if mine := [key for key in mine if key not in found]:
                            found |= self._simulate(store, version, mine, simulate)
                if any(key not in found for key in missing):  # Other processes are running them.
                    time.sleep(_WAIT_SECONDS)
        return np.array([found[key] for key in keys])

    def count(self, points: Array, seeds: Sequence[int] | None = None) -> int:
        """How many of these runs are kept, if the check passes. Nothing is simulated."""
        if not self.path.exists():
            return 0
        with opened(self.path) as store:
            versions = self._candidates(store)
            return len(store.find(versions[0].id, _keys(points, seeds))) if versions else 0

    def notice(self) -> str:
        """What to tell the user if the runs will be set aside whatever a check finds, or ""."""
        if not self.path.exists():
            return ""
        with opened(self.path) as store:
            return "" if self._candidates(store) else self._notice(store, store.versions())

    def reuse(self) -> int:
        """Copy the runs of the simulator's last other version to this one, and count them."""
        with opened(self.path) as store:
            current, now = self._candidates(store)[:1], self._fingerprint()
            if not (last := next((v for v in store.versions() if v not in current), None)):
                return 0
            has_other_outputs = now.change_since(last.digests, within="outputs")
            if has_other_outputs or (current and disagreements(store, current[0], last)):
                raise InputError(f"The earlier runs of {self._name} have other outputs.")
            target = current[0] if current else Version(secrets.randbits(48), now.digests)
            store.save(target)
            store.add(target.id, runs := store.runs(last.id))
        return len(runs)

    def _choose_version(self, store: Store, wanted: list[Key], simulate: Simulate) -> Version:
        """Accept the first stored version that passes the check, or else start a new one."""
        run_id, announce = self._run()
        now, candidates, cause = self._fingerprint().digests, self._candidates(store), ""
        new = Version(secrets.randbits(48), dict(now))
        fresh: OutputsByKey = {}

        def again(key: Key) -> list[float]:
            try:
                return self._simulate(store, new, [key], simulate, keep=False)[key]
            except Exception as error:
                error.add_note(
                    f"This run of {self._name}, at x = {key.x}, was to check its cache. Where the "
                    "simulator cannot run, give the Function check=False."
                )
                raise

        for version in candidates:
            rivals = candidates if version.digests else store.versions()
            if self.is_checked and (found := mismatch(store, version, rivals, fresh, again)):
                cause = cause or found
                continue
            for other in candidates:  # Of format 1, all that no check could tell apart are matched.
                if not (version.digests or other.digests or disagreements(store, version, other)):
                    store.save(Version(other.id, new.digests))
            bytecode = {place: now[place] for place in now if place.endswith(BYTECODE)}
            digests = bytecode | (version.digests or now)  # This Python may be new to it.
            altered = now.keys() - new.digests.keys()
            passed = Version(version.id, {p: d for p, d in digests.items() if p not in altered})
            store.accept(passed, run_id)
            return passed
        notice = self._notice(store, candidates or store.versions(), cause)
        self.versions_started += 1
        store.accept(new, run_id)
        store.add(new.id, fresh)
        if notice:
            announce(self, notice)
        if wanted and not fresh:  # Other shards need a run by which to check this version.
            self._simulate(store, new, list(dict.fromkeys(wanted))[: self._batch], simulate)
        return new

    def _simulate(
        self, store: Store, version: Version, keys: list[Key], simulate: Simulate, keep: bool = True
    ) -> OutputsByKey:
        """Run one batch. Values that it alters, such as a counter, leave the version's digests."""
        points = np.array([json.loads(key.x) for key in keys])
        before = self._fingerprint().digests
        y = simulate(points, [int(key.seed) for key in keys]) if keys[0].seed else simulate(points)
        runs = dict(zip(keys, y.reshape(len(keys), -1).tolist(), strict=True))
        if (after := self._fingerprint()).change_since(version.digests, within="depends_on"):
            return runs  # A declared file was edited meanwhile, so they are not this version's.
        for place in (altered := after.altered_since(before) & version.digests.keys()):
            del version.digests[place]
        if keep and altered:
            store.save(version)
        if keep:
            store.add(version.id, runs)
        return runs

    def _run(self) -> tuple[str, Announce]:
        """Outside a study, each Function makes its own check, and one in each notebook cell."""
        if _open_runs:
            return _open_runs[-1]
        shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
        return f"{self._id} {shell.execution_count if shell else ''}", _warn

    def _fingerprint(self) -> Fingerprint:
        declared = repr([list(_contents(path)) for path in self._depends_on]).encode()
        return Fingerprint(self._definition | {"depends_on": declared}, self._sources)

    def _candidates(self, store: Store) -> list[Version]:
        """The versions that today's code and values may have made, the likeliest first."""
        now, versions = self._fingerprint(), store.versions()
        alike = [v for v in versions if v.digests and not now.change_since(v.digests)]
        return alike + [v for v in versions if not v.digests and self._version is None]

    def _accepted(self, store: Store) -> Version | None:
        accepted = store.accepted(self._run()[0])
        return next((v for v in self._candidates(store) if v.id in accepted), None)

    def _notice(self, store: Store, versions: list[Version], found: str = "") -> str:
        """That the first of these versions is set aside, and why."""
        if not versions:
            return ""
        runs = counted(len(store.runs(versions[0].id)), "cached run")
        cause = found or self._fingerprint().change_since(versions[0].digests) or "version"
        remedy = _IF_RANDOM if found else _IF_HARMLESS
        return (
            f"{self._name} has changed ({cause}), so its {runs} will be set aside, and simulated "
            f"again where needed. {remedy}"
        )


def _warn(cache: Cache, notice: str) -> None:
    warnings.warn(notice, RuntimeWarning, stacklevel=2)


def _keys(points: Array, seeds: Sequence[int] | None) -> list[Key]:
    rows = (points + 0.0).tolist()  # The sum turns -0.0 to 0.0.
    labels = [""] * len(rows) if seeds is None else [str(int(seed)) for seed in seeds]
    return [Key(json.dumps(row), label) for row, label in zip(rows, labels, strict=True)]


def _path(given: object, what: str) -> Path:
    if not isinstance(given, str | os.PathLike) or not os.fspath(given):
        raise InputError(f'{what} must be a path, such as "runs/"; got {given!r}.')
    return Path(given).expanduser().absolute()


def _in_work_tree(folder: Path) -> Path:
    """The base of --vlse-base runs in a temporary checkout, and shares the work tree's cache."""
    checkout, work_tree = os.environ.get("VLSE_CHECKOUT"), os.environ.get("VLSE_WORK_TREE")
    if checkout and work_tree and folder.resolve().is_relative_to(Path(checkout).resolve()):
        return work_tree / folder.resolve().relative_to(Path(checkout).resolve())
    return folder


def _contents(path: Path) -> Iterator[tuple[str, bytes]]:
    """The digests of a file, or of the files in a folder that are not hidden or compiled."""
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        name = file.relative_to(path if path.is_dir() else path.parent)
        is_hidden = path.is_dir() and any(p.startswith((".", "__pycache__")) for p in name.parts)
        if file.is_file() and not is_hidden:
            changed = file.stat().st_ctime
            is_settled = time.time() - changed > _SETTLED_SECONDS
            state = (changed, file.stat().st_mtime) if is_settled else uuid.uuid4()
            yield name.as_posix(), _file_digest(file, state)


@lru_cache(maxsize=4096)
def _file_digest(file: Path, state: object) -> bytes:
    """It is remembered while `state` is the same."""
    return file_digest(file)
