"""What both results and simulator caches need to tell whether code has changed."""

import hashlib
from importlib import metadata
from pathlib import Path


def file_digest(path: Path) -> bytes:
    """Alike for either line ending of a text file. Stored files hold it, so it must not change."""
    content = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            content.update(chunk if b"\0" in chunk else chunk.replace(b"\r", b""))
    return content.digest()


def is_from_source(project: metadata.Distribution) -> bool:
    """Whether it was installed from a folder or a repository, as the user's own project is."""
    # Conda builds its releases from folders, and keeps pip's note of that.
    is_conda = (project.read_text("INSTALLER") or "").strip() == "conda"
    return not is_conda and project.read_text("direct_url.json") is not None
