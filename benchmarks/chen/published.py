"""Tables 4 to 7 of the supplement, and how near ours must come.

Chen, H., Loeppky, J. L., Sacks, J. and Welch, W. J. (2016). Supplement to "Analysis methods for
computer experiments: how to assess and what counts?" Statistical Science 31(1), 40-60,
doi:10.1214/15-STS531.
"""

from typing import NamedTuple

from .names import CORRELATIONS, gasp


class Number(NamedTuple):
    table: int
    function: str
    method: str
    score: str
    value: float
    tolerance: float


# A row has Gauss, PowerExp, Matérn-2 and Matérn.
_NILSON_KUUSK = {
    (4, "nilson_kuusk_150", "e_rmse"): {
        "Const": (0.111, 0.080, 0.087, 0.078),
        "SL": (0.113, 0.080, 0.091, 0.079),
        "FL": (0.109, 0.079, 0.090, 0.076),
        "Quartic": (0.104, 0.079, 0.088, 0.078),
    },
    (5, "nilson_kuusk_100", "e_max"): {
        "Const": (0.35, 0.27, 0.28, 0.28),
        "SL": (0.35, 0.26, 0.27, 0.24),
        "FL": (0.30, 0.27, 0.28, 0.28),
        "Quartic": (0.29, 0.28, 0.29, 0.31),
    },
    (6, "nilson_kuusk_150", "e_max"): {
        "Const": (0.21, 0.16, 0.18, 0.17),
        "SL": (0.25, 0.16, 0.19, 0.18),
        "FL": (0.23, 0.16, 0.21, 0.17),
        "Quartic": (0.23, 0.16, 0.21, 0.17),
    },
}
# The last is wider because a Matérn likelihood has many optima over the smoothnesses.
_TOLERANCES = {"e_rmse": (0.0015, 0.0015, 0.0015, 0.005), "e_max": (0.01, 0.01, 0.01, 0.03)}
# Means over 25 draws, for Const and FL.
_TABLE_7 = {
    "theta_A": (0.04, 0.02),
    "theta_B": (0.02, 0.01),
    "theta_2": (0.08, 0.06),
    "theta_1": (0.04, 0.02),
}

NUMBERS = [
    Number(table, function, gasp(trend, correlation), score, value, tolerance)
    for (table, function, score), rows in _NILSON_KUUSK.items()
    for trend, row in rows.items()
    for correlation, value, tolerance in zip(CORRELATIONS, row, _TOLERANCES[score], strict=True)
] + [
    Number(7, function, gasp(trend, "PowerExp"), "e_rmse", value, 0.02)
    for function, row in _TABLE_7.items()
    for trend, value in zip(("Const", "FL"), row, strict=True)
]
