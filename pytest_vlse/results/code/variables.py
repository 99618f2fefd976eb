"""The environment variables that a source file names. Reading one raises no audit event."""

import hashlib
import re
from pathlib import Path

SUFFIX = " (environment variable)"

_READS_ANY = re.compile(r"environ\b|getenv|\bENV\b")
_QUOTED = re.compile(r"""["']([A-Z][A-Z0-9_]*)["']""")
_EXPANDED = re.compile(r"\$\{?([A-Z][A-Z0-9_]*)")
# These say where a job runs, and so differ between the jobs of one study.
_OF_THE_MACHINE = re.compile(
    r"(SLURM|PBS|SGE|LSB|JOB|GITHUB|RUNNER|CI|PYTEST|XDG|SSH|CONDA|LC)(_.*)?"
    r"|.*(PATH|HOME|_NUM_THREADS|_VISIBLE_DEVICES)"
    r"|USER(NAME|PROFILE)?|LOGNAME|HOST(NAME)?|PWD|TMP(DIR)?|TEMP|SCRATCH|VIRTUAL_ENV"
    r"|TERM|COLUMNS|DISPLAY|LANG|SHELL"
)
# Reports are shared, and a short secret can be found from its digest.
_SECRET = re.compile(r"TOKEN|SECRET|PASSW|CREDENTIAL|_(KEY|PASS|PWD|URL|URI|DSN)$")


def named_in(path: Path) -> set[str]:
    """Any word in capitals may be one, as a helper may do the reading. Most are never set."""
    try:
        text = path.read_text(errors="replace")
    except OSError:
        return set()
    if path.suffix == ".sh":
        words = _EXPANDED.findall(text)
    else:
        words = _QUOTED.findall(text) if _READS_ANY.search(text) else []
    return {w for w in words if not (_OF_THE_MACHINE.fullmatch(w) or _SECRET.search(w))}


def digest(value: object) -> str:
    """Of a variable's or an option's value, or of None where it is not set."""
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
