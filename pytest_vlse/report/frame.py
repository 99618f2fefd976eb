"""A run's records as a DataFrame."""

import os
from pathlib import Path

import pandas as pd

from pytest_vlse.report.rows import result_rows
from pytest_vlse.results import journal


def load(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """The records of a report folder, with the columns of its results.csv.

    The journal is read, so an unfinished run loads too, and names are exactly as they were given.
    A score that does not apply is NaN; `status` tells a failed case from a successful one.
    """
    header, *rows = result_rows(journal.read(Path(folder)).records())
    return pd.DataFrame(rows, columns=list(map(str, header)))
