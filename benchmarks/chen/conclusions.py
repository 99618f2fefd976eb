"""Each conclusion of the supplement, by section, with the check that stands for it."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import NamedTuple

from . import claims
from .names import BAYES, CGP, CORRELATIONS, RIVALS, TRENDS, gasp, grid

GAUSS, POWER_EXP = gasp("Const", "Gauss"), gasp("Const", "PowerExp")
FOUR = [GAUSS, POWER_EXP, *RIVALS]
TABLED, VOLCANO_TRENDS = [*TRENDS, "Quartic"], ["Const", "FL", "Quadratic"]


class Conclusion(NamedTuple):
    section: str
    cells: str  # how their names start
    scores: str
    claim: str
    check: Callable


def by_trend(trends=TRENDS):
    return [grid([trend]) for trend in trends]


def nugget_pairs(trends=TRENDS, correlations=CORRELATIONS):
    return list(zip(grid(trends, correlations), grid(trends, correlations, True), strict=True))


def alike(*groups):
    return partial(claims.alike, groups=groups)


def better(winners, losers):
    return partial(claims.better, pairs=list(zip(winners, losers, strict=True)))


def no_worse(methods, others):
    return partial(claims.no_worse, pairs=list(product(methods, others)))


def gauss_is_inferior(trends):
    return better(grid(trends, ["PowerExp"]), grid(trends, ["Gauss"]))


def best(correlations, trends, share=1.0):
    winners = grid(trends, correlations)
    return partial(claims.best_of, groups=by_trend(trends), winners=winners, share=share)


def nugget_adds_poor_fits(trends):
    return partial(claims.more_often_poor, methods=grid(trends, nugget=True), others=grid(trends))


def no_gain_from_trends(trends=TRENDS):
    pairs = [(gasp("Const", name), gasp(trend, name)) for trend in trends for name in CORRELATIONS]
    return partial(claims.no_worse, pairs=[(a, b) for a, b in pairs if a != b])


def about(section, cells, scores, checks):
    return [Conclusion(section, cells, scores, *entry) for entry in checks.items()]


NUGGET_IS_IDLE = {"a nugget makes little difference": alike(*nugget_pairs())}
FOUR_ARE_ALIKE = {"Gauss, PowerExp, Bayes-GEM-SA and CGP are alike": alike(FOUR)}
ALL_ARE_ALIKE = {"trends and correlations are alike": alike(grid())} | FOUR_ARE_ALIKE
FRIEDMAN = nugget_pairs(["Const"], ["Gauss", "PowerExp"])
UNDER_COVERS = {
    "under-coverage is frequent": partial(
        claims.often_under_covers, methods=[name for pair in FRIEDMAN for name in pair]
    )
}

# fmt: off
CONCLUSIONS = [
    *about("3.1", "borehole", "e_rmse", NUGGET_IS_IDLE | {
        "a nugget adds poor fits with FL": nugget_adds_poor_fits(["FL"]),
    }),
    *about("3.2", "ptw", "e_rmse", ALL_ARE_ALIKE),
    *about("3.3", "nilson_kuusk_150", "e_rmse", {
        "Gauss is inferior": gauss_is_inferior(TABLED),
        "PowerExp and Matérn are best": best(["PowerExp", "Matérn"], TABLED),
    }),
    *about("3.4", "sea_ice", "e_rmse", FOUR_ARE_ALIKE | NUGGET_IS_IDLE | {
        "correlations are alike": alike(*by_trend()),
        "FL is inferior": better(grid(["Const"]), grid(["FL"])),
    }),
    *about("4.1", "borehole", "e_max e_rmse", {
        "both scores show one pattern": partial(claims.same_pattern, methods=[*grid(), *RIVALS]),
    }),
    *about("4.1", "borehole", "e_max", NUGGET_IS_IDLE | {
        "a nugget adds poor fits with SL and FL": nugget_adds_poor_fits(["SL", "FL"]),
    }),
    *about("4.2", "g_protein", "e_max", ALL_ARE_ALIKE),
    *about("4.3", "ptw", "e_max", ALL_ARE_ALIKE),
    *about("4.4", "nilson_kuusk_1", "e_max", {
        "Gauss is inferior": gauss_is_inferior(TABLED),
        "PowerExp is best 7 times in 8": best(["PowerExp"], TABLED, share=7 / 8),
    }),
    *about("4.4", "nilson_kuusk_200", "e_max", {
        "PowerExp is best": best(["PowerExp"], TRENDS),
        "Gauss is inferior": gauss_is_inferior(TRENDS),
        "a trend gives no advantage": no_gain_from_trends(),
        "Bayes-GEM-SA and CGP are inferior": better([POWER_EXP] * 2, RIVALS),
    }),
    *about("4.5", "volcano", "e_max", {
        "with PowerExp, trends are alike": alike(grid(VOLCANO_TRENDS, ["PowerExp"])),
        "nothing has an advantage over Const PowerExp": no_worse([POWER_EXP], grid(VOLCANO_TRENDS)),
        "Gauss and Bayes-GEM-SA are inferior": better([POWER_EXP] * 2, [GAUSS, BAYES]),
        "PowerExp and CGP are alike": alike([POWER_EXP, CGP]),
    }),
    *about("4.5", "volcano(output=sqrtHeight)", "e_max", {
        "with Quadratic, correlations are alike": alike(grid(["Quadratic"])),
    }),
    *about("4.6", "sea_ice", "e_max", FOUR_ARE_ALIKE | {
        "a trend gives no advantage": no_gain_from_trends(),
        "a nugget gives no advantage": partial(claims.no_worse, pairs=nugget_pairs()),
    }),
    *about("4.7", "friedman", "e_max", {
        "a nugget gives no advantage": partial(claims.no_worse, pairs=FRIEDMAN),
    }),
    *about("5", "friedman 25", "ecp", UNDER_COVERS | {
        "a nugget makes little difference": partial(claims.covers_alike, pairs=FRIEDMAN),
    }),
    *about("5", "friedman 50", "ecp", UNDER_COVERS | {
        "a nugget improves coverage": partial(claims.second_covers_better, pairs=FRIEDMAN),
    }),
    *about("6", "theta", "e_rmse", {
        "FL has a relative advantage": better([gasp("FL", "PowerExp")], [POWER_EXP]),
    }),
]
# fmt: on
