"""Taking turns to update a file, also with other accounts."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

if sys.platform == "win32":
    from filelock import FileLock

    @contextmanager
    def exclusively(path: Path) -> Iterator[None]:
        """Lock a file beside `path`, which filelock removes again on Windows."""
        with FileLock(f"{path.resolve()}.lock"):
            yield

else:
    import fcntl

    @contextmanager
    def exclusively(path: Path) -> Iterator[None]:
        """Lock the folder of `path`. A lock file would stay behind, and belong to one account."""
        folder = path.resolve().parent
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)
