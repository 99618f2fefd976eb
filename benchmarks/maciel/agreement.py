"""Our medians beside those of the thesis's tables A and B."""

from pathlib import Path

import numpy as np
import pandas as pd

CELL = ["function", "runs_per_dim"]
SAMPLERS = ["tgp", "bass"]


def published(study):
    """The comparable rows of the "emulator" or the "design" study."""
    table = pd.read_csv(Path(__file__).with_name("published.csv"))
    # The thesis does not say which draw of which GP its realization is.
    comparable = table.suspect.isna() & (table.function != "gp_realization")
    return table[comparable & (table.study == study)].drop(columns=["study", "suspect"])


def under_thesis_names(ranks, names):
    """Rows of `vlse.rank`, keyed as the tables are. `names` maps their methods to ours."""
    theirs = {ours: name for name, ours in names.items()}
    return ranks.assign(method=ranks.method.map(theirs), runs_per_dim=ranks.n // ranks.d)


def beside_published(ranks, study):
    """A row for each comparable median: `ours`, `published`, `iqr`, and how near they are."""
    keys = [*CELL, "method", "metric"]
    ours = ranks[[*keys, "median"]].rename(columns={"median": "ours"})
    table = ours.merge(published(study).rename(columns={"median": "published"}), on=keys)
    # An NSE printed as 1 may have an IQR of 1e-9, so ours must be rounded as the tables are.
    rounded = table.ours.map(lambda value: float(f"{value:.3g}"))
    distance = (rounded.where(table.metric == "nse", table.ours) - table.published).abs()
    table["within_iqr"] = distance <= table.iqr
    table["ratio"] = table.ours / table.published
    table["agrees"] = np.where(table.method.isin(SAMPLERS), table.ratio <= 2, table.within_iqr)
    return table


def shares(table):
    """The share of RMSPE medians that agree. The designs count as one."""
    rmspe = table[table.metric == "rmspe"]
    groups = rmspe.method.where(rmspe.method.isin(["gp", *SAMPLERS]), "designs")
    result = rmspe.groupby(groups).agrees.agg(agree="sum", of="size", share="mean")
    sampled = result.index.isin(SAMPLERS)
    result["rule"] = np.where(sampled, "at most twice the published", "within one published IQR")
    return result


def by_score(table):
    """For each score and method: the share of cells that are near, and the typical gap."""
    is_ratio = table.metric.isin(["rmspe", "ril"])
    gaps = table.assign(
        within_factor_2=table.ratio.between(0.5, 2).astype(float).where(is_ratio),
        ratio=table.ratio.where(is_ratio),
        difference=(table.ours - table.published).mask(is_ratio),
    )
    return gaps.groupby(["metric", "method"]).agg(
        cells=("ours", "size"),
        within_iqr=("within_iqr", "mean"),
        within_factor_2=("within_factor_2", "mean"),
        median_ratio=("ratio", "median"),
        median_difference=("difference", "median"),
    )


def misses(table):
    missed = table[(table.metric == "rmspe") & ~table.agrees]
    return missed.set_index(["method", *CELL]).sort_index()[["ours", "published", "iqr", "ratio"]]
