"""Installed libraries, which are known by their versions and not by their files."""

import os
import site
import sysconfig
from functools import cached_property
from importlib import metadata
from pathlib import Path

# The test runner and common plumbing shape no record, so their upgrades mix nothing.
_IDLE = frozenset(
    """pytest _pytest pluggy xdist execnet iniconfig packaging pygments py coverage hypothesis
    _hypothesis_globals _hypothesis_pytestplugin pip _distutils_hack _virtualenv __pycache__
    filelock msgspec tqdm jinja2 markupsafe colorama platformdirs psutil typing_extensions
    certifi charset_normalizer _vlse_guest sitecustomize""".split()  # noqa: SIM905
)


class Libraries:
    def __init__(self) -> None:
        self._sites = {Path(p).resolve() for p in (*site.getsitepackages(), *_user_site())}
        # The scripts, such as `pytest`, hold this machine's paths.
        own = [Path(sysconfig.get_path(name)) for name in ("stdlib", "platstdlib", "scripts")]
        self._standard = {*own, *map(Path.resolve, own)}
        self._prefixes = tuple(f"{path}{os.sep}" for path in own)
        self._versions: dict[str, str | None] = {}

    def site_of(self, path: Path) -> Path | None:
        """The folder of installed packages that holds `path`, if one does."""
        for parent in path.parents:
            if parent.name in ("site-packages", "dist-packages") or parent in self._sites:
                return parent
        return None

    def plainly_holds(self, file: str) -> bool:
        """Whether a path is seen to be an installed one from its spelling alone, which is quick."""
        return file.startswith(self._prefixes) or f"{os.sep}site-packages{os.sep}" in file

    def is_standard(self, path: Path) -> bool:
        return not self._standard.isdisjoint(path.parents)

    def matters(self, package: str) -> bool:
        is_plugin = package.startswith("pytest_") and package != "pytest_vlse"
        return not (is_plugin or package in _IDLE)

    def version(self, package: str) -> str | None:
        """The released version of an importable package.

        None if it was installed from a folder or a repository, as its code can then change
        under one version. A build's own suffix, as in 2.5+cpu, is left out.
        """
        if package not in self._versions:
            owners = self._owners.get(package, [])
            versions = sorted({owner.version.partition("+")[0] for owner in owners})
            is_released = owners and not any(map(_is_from_source, owners))
            self._versions[package] = ", ".join(versions) if is_released else None
        return self._versions[package]

    @cached_property
    def _owners(self) -> dict[str, list[metadata.Distribution]]:
        """As `metadata.packages_distributions`, which takes seconds in a large environment."""
        owners: dict[str, list[metadata.Distribution]] = {}
        for owner in metadata.distributions():
            listed = owner.read_text("top_level.txt") or owner.read_text("RECORD") or ""
            tops = {line.partition("/")[0].partition(".")[0] for line in listed.splitlines()}
            for top in tops:
                owners.setdefault(top, []).append(owner)
        return owners


def _user_site() -> list[str]:
    return [site.USER_SITE] if site.USER_SITE else []


def _is_from_source(owner: metadata.Distribution) -> bool:
    # conda builds its releases from folders, and keeps pip's note of that.
    is_conda = (owner.read_text("INSTALLER") or "").strip() == "conda"
    return not is_conda and owner.read_text("direct_url.json") is not None
