"""The Nilson-Kuusk model of a plant canopy's reflectance: tables 4 to 6, figures 15 and 16."""

import numpy as np

import pytest_vlse as vlse

from .data import files_or_skip
from .methods import each, evaluate, every_method, study
from .names import TRENDS, grid

FILES = ("training.txt", "out_5_100.txt", "in_5_150.txt", "out_5_150.txt")
ORIGIN = "They are in sample-data/ of github.com/agarbuno/ta2s2_codes, at commit bcac339."

paths = files_or_skip([f"nilson_kuusk/{name}" for name in FILES], ORIGIN)
x_100, y_100, x_150, y_150 = map(np.loadtxt, paths)
# The supplement does not say so, but its tables are for log10 of the output.
y_100, y_150 = np.log10(y_100), np.log10(y_150)
AUGMENTED = vlse.Dataset("nilson_kuusk_200", [*x_150, *x_100], [*y_150, *y_100], always=150)

# One fixed split is too little for the gate; the published tables check these.
tabled_methods = each(grid([*TRENDS, "Quartic"]))


@study(
    functions=vlse.Dataset("nilson_kuusk_100", x_100, y_100, x_150, y_150),
    sizes=100,
    replicates=1,
    gate=False,
)
@tabled_methods
def test_table_5(vlse_case, method):
    evaluate(vlse_case, method)


@study(
    functions=vlse.Dataset("nilson_kuusk_150", x_150, y_150, x_100, y_100),
    sizes=150,
    replicates=1,
    gate=False,
)
@tabled_methods
def test_tables_4_and_6(vlse_case, method):
    evaluate(vlse_case, method)


@study(functions=AUGMENTED, sizes=200)
@every_method()
def test_augmented(vlse_case, method):
    evaluate(vlse_case, method)
