"""A run's records as a DataFrame."""

import os
from pathlib import Path

import pandas as pd

from pytest_vlse.report.rows import result_rows
from pytest_vlse.results import journal


def load(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """The records of a report folder, with the columns of its results.csv."""
    header, *rows = result_rows(journal.read(Path(folder)).records())
    return pd.DataFrame(rows, columns=pd.Index(header))
