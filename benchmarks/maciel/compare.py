"""A report folder beside the thesis: `python -m benchmarks.maciel.compare DIR`.

The exit status is 0 whether or not the two agree.
"""

import argparse
from typing import NamedTuple

import pytest_vlse as vlse

from . import agreement
from .conclusions import judge


class Lineup(NamedTuple):
    title: str
    study: str
    names: dict[str, str]  # the thesis's name of each method, and that of what stands for it
    is_variant: bool = True


EMULATORS = {"gp": "gp", "tgp": "tgp", "bass": "bass"}
DESIGNS = {
    "lhd": "lhd",
    "maximin": "maximin_greedy",
    "s_optimal": "s_optimal_sweeps",
    "maxpro": "maxpro",
}
ANNEALED = {
    "lhd": "designs:lhd",
    "maximin": "maximin",
    "s_optimal": "s_optimal",
    "maxpro": "designs:maxpro",
}
LINEUPS = [
    Lineup("The emulator study", "emulator", EMULATORS, is_variant=False),
    Lineup("The design study", "design", DESIGNS, is_variant=False),
    Lineup(
        "Emulators, with a Gaussian GP",
        "emulator",
        {"gp": "gaussian_gp", "tgp": "maciel:tgp", "bass": "maciel:bass"},
    ),
    Lineup(
        "Designs, with a Gaussian GP",
        "design",
        {name: f"gaussian[{ours}]" for name, ours in DESIGNS.items()},
    ),
    Lineup("Designs, with annealed maximin and S-optimal", "design", ANNEALED),
    Lineup("Designs, with MaxPro refined too", "design", ANNEALED | {"maxpro": "maxpro_refined"}),
]


def show(heading, table):
    text = table.to_string(float_format="{:.3g}".format, na_rep="") if len(table) else "None."
    print(f"\n{heading}\n{text}")


def compare(folder, lineup):
    ranks = vlse.rank(folder, methods=lineup.names.values())
    ranks = agreement.under_thesis_names(ranks, lineup.names)
    medians = agreement.beside_published(ranks, lineup.study)
    cells = len(ranks[agreement.CELL].drop_duplicates())
    print(f"\n== {lineup.title}: {cells} of 80 cells, {ranks.replicates.min()} of 20 replicates")
    if not lineup.is_variant:
        show("Median RMSPE", agreement.shares(medians))
        show("Misses", agreement.misses(medians))
    show("Our medians against the published ones", agreement.by_score(medians))
    print("\nConclusions")
    for claim, verdict, evidence in judge(ranks, medians, lineup.study):
        print(f"{claim}: {verdict} ({evidence})")


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the report folder of a study or of its variants")
    folder = parser.parse_args(arguments).folder
    try:
        records = vlse.load(folder)
    except vlse.InputError as error:
        parser.error(str(error))
    present = [each for each in LINEUPS if set(each.names.values()) <= set(records.method)]
    if not present:
        parser.error(f"{folder} holds no study of the thesis. Try: make maciel-emulators")
    print(f"{(records.status == 'ok').sum():,} of {len(records):,} fits succeeded.")
    for lineup in present:
        compare(folder, lineup)


if __name__ == "__main__":
    main()
