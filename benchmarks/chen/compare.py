"""A report folder beside the supplement: `python -m benchmarks.chen.compare DIR`.

Prints Markdown. The exit status is 0 whether or not the two agree.
"""

import argparse
import math

import pandas as pd

import pytest_vlse as vlse

from .claims import medians
from .conclusions import CONCLUSIONS, FOUR
from .names import gasp
from .published import NUMBERS

SHOWN = [*FOUR, gasp("Const", "PowerExp", nugget=True), gasp("FL", "PowerExp")]


def agreement(records):
    """Each published number beside the mean of our replicates."""
    table = pd.DataFrame(NUMBERS)
    means = records.groupby(["function", "method"])[["e_rmse", "e_max"]].mean()
    table["ours"] = [means[n.score].get((n.function, n.method), math.nan) for n in NUMBERS]
    table["off"] = (table.ours - table.value).abs()
    table["verdict"] = (table.off <= table.tolerance).map({True: "agrees", False: "MISS"})
    table.loc[table.ours.isna(), "verdict"] = "not run"
    return table


def cells(records):
    """The name of each record's cell, such as "borehole_chen 27 OA"."""
    names = records.function + " " + records.n.astype(str)
    return names.mask(records.design.str.contains("orthogonal_array"), names + " OA")


def by_case(records, score):
    """One score, with a row for each case and a column for each method."""
    named = records.assign(cell=cells(records))
    return named.pivot(index=["cell", "replicate"], columns="method", values=score)


def judge(records, conclusion):
    """Whether a conclusion holds, and the evidence."""
    chosen = records[cells(records).str.startswith(conclusion.cells)]
    if chosen.empty:
        return "not run", ""
    tables = [by_case(chosen, score).dropna(axis=1) for score in conclusion.scores.split()]
    try:
        holds, evidence = conclusion.check(*tables)
    except KeyError:  # A method that it names lacks some cases, or failed in them.
        return "incomplete", ""
    return "holds" if holds else "DOES NOT HOLD", evidence


def markdown(table):
    rows = [
        table.columns,
        ["---"] * table.shape[1],
        *table.astype(object).where(table.notna(), "").to_numpy(),
    ]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the report folder of the studies")
    try:
        records = vlse.load(parser.parse_args().folder)
    except vlse.InputError as error:
        parser.error(str(error))
    print(f"{len(records):,} records, of which {(records.status != 'ok').sum()} did not succeed.")

    numbers = agreement(records).rename(columns={"value": "published"})
    print("\n## Published numbers\n")
    print(markdown(numbers.round(4)), end="\n\n")
    print(markdown(pd.crosstab(numbers.table, numbers.verdict).reset_index()))

    rows = [(c.section, c.cells, c.scores, c.claim, *judge(records, c)) for c in CONCLUSIONS]
    header = ["section", "study", "score", "conclusion", "verdict", "evidence"]
    conclusions = pd.DataFrame(rows, columns=header)
    print(f"\n## Conclusions\n\n{markdown(conclusions)}\n")
    print(markdown(conclusions.verdict.value_counts().reset_index()))

    middle = medians(by_case(records, "e_rmse")).reindex(columns=SHOWN)
    print(f"\n## Median e_rmse\n\n{markdown(middle.round(3).reset_index())}")


if __name__ == "__main__":
    main()
