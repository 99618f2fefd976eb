"""The conclusions of the thesis's sections 6.2 and 6.3, as checks on our results.

Each check returns whether the conclusion holds, and the evidence.
"""

from functools import partial
from typing import NamedTuple

import pandas as pd

from .agreement import CELL


class Results(NamedTuple):
    srr: pd.DataFrame  # by RMSPE: a row for each cell that ran, a column for each method
    medians: pd.DataFrame  # `agreement.beside_published`


def listed(values):
    return ", ".join(f"{name} {value:.3g}" for name, value in values.items())


def wins(medians, metric, whose):
    """In how many cells each method has the best median; tied winners each count."""
    table = medians[medians.metric == metric].pivot(index=CELL, columns="method", values=whose)
    losses = -table.dropna() if metric == "ecp" else table.dropna()
    return losses.eq(losses.min(axis=1), axis=0).sum()


def leads(values, method):
    return values[method] > values.drop(method).max()


def has_highest_srr(results, method, size):
    """As in figures 6.5 and 6.9, by the median over the functions."""
    srr = results.srr.xs(size, level="runs_per_dim").median()
    return leads(srr, method), f"median SRR: {listed(srr)}"


def has_lowest_srr(results, method):
    srr = results.srr.median()
    return leads(-srr, method), f"median SRR: {listed(srr)}"


def wins_most(results, method, metric="rmspe", functions=None):
    medians = results.medians
    if functions:
        medians = medians.set_index("function").loc[functions].reset_index()
    ours, theirs = (wins(medians, metric, whose) for whose in ("ours", "published"))
    return leads(ours, method), f"cells won: {listed(ours)}; published: {listed(theirs)}"


def bass_stands_out(results, function):
    """The thesis finds BASS competitive where its SRR is an outlier among its own."""
    srr = results.srr["bass"].groupby("function").mean()
    usual = srr.drop(function).quantile(0.75)
    evidence = f"BASS's mean SRR {srr[function]:.3g}; upper quartile elsewhere {usual:.3g}"
    return srr[function] > usual, evidence


CONCLUSIONS = {
    "emulator": {
        "GP is best at 5d": partial(has_highest_srr, method="gp", size=5),
        **{
            f"TGP is best at {size}d": partial(has_highest_srr, method="tgp", size=size)
            for size in (20, 50)
        },
        "BASS is the least accurate": partial(has_lowest_srr, method="bass"),
        **{
            f"BASS is competitive on the flat {name}": partial(bass_stands_out, function=name)
            for name in ("bratley", "corner_peak", "oakley_ohagan_2d")
        },
        "BASS most often has the smallest RIL": partial(wins_most, method="bass", metric="ril"),
    },
    "design": {
        "MaxPro is most often best": partial(wins_most, method="maxpro"),
        **{
            f"MaxPro is best at {size}d": partial(has_highest_srr, method="maxpro", size=size)
            for size in (10, 15, 20)
        },
        "A random LHD is the least accurate": partial(has_lowest_srr, method="lhd"),
        "MaxPro most often has the highest ECP": partial(wins_most, method="maxpro", metric="ecp"),
        "MaxPro most often has the smallest RIL": partial(wins_most, method="maxpro", metric="ril"),
        "Maximin is best on trid and g_function": partial(
            wins_most, method="maximin", functions=["trid", "g_function"]
        ),
    },
}


def judge(ranks, medians, study):
    """Each conclusion of a study, with its verdict and evidence."""
    srr = ranks[ranks.metric == "rmspe"].pivot(index=CELL, columns="method", values="srr")
    for claim, check in CONCLUSIONS[study].items():
        try:
            holds, evidence = check(Results(srr, medians))
        except KeyError as absent:
            yield claim, "not run", f"no cells of {absent}"
        else:
            yield claim, "holds" if holds else "DOES NOT HOLD", evidence
