"""Finding third parties' runs, which this project may not ship."""

import os
from pathlib import Path

import pytest


def files_or_skip(names, origin):
    """The paths of files under VLSE_DATA. If one is absent, the calling module is skipped."""
    __tracebackhide__ = True
    folder = os.environ.get("VLSE_DATA")
    paths = [Path(folder or "", name) for name in names]
    if not folder or not all(path.is_file() for path in paths):
        place = f"{folder} (VLSE_DATA)" if folder else "a folder, and set VLSE_DATA to it"
        pytest.skip(f"Put {', '.join(names)} in {place}. {origin}", allow_module_level=True)
    return paths
