import math

import pandas as pd

import pytest_vlse as vlse


def run(pytester, functions, *flags):
    pytester.makepyfile(f"""
        import numpy as np
        import pytest_vlse as vlse

        @vlse.benchmark(functions={functions}, sizes="5d", replicates=5, against=["mean"])
        def test_mine(vlse_case):
            vlse_case.evaluate(vlse.emulators.Linear())
    """)
    return pytester.runpytest_inprocess(
        "-p", "no:randomly", "-p", "no:benchmark", "--vlse-report=out", *flags
    )


def test_a_constant_function_is_ranked_and_gated(pytester):
    flat = '[vlse.Function(f"flat{c}", lambda x, c=c: np.full(len(x), c), 0, 1) for c in (0, 0.1)]'
    result = run(pytester, flat, "--vlse-save=baseline.json")
    assert result.ret == 0
    assert "nan" not in result.stdout.str().lower().split()
    records = vlse.load(pytester.path / "out")
    assert records.rmspe.max() < 1e-12
    summary = pd.read_csv(pytester.path / "out/summary.csv")
    assert len(summary[summary.metric == "rmspe"]) == 4
    assert "nse" not in set(summary.metric)
    assert all(map(math.isfinite, summary.srr))
    assert run(pytester, flat, "--vlse-baseline=baseline.json").ret == 0


def test_selections_and_parameters_reach_the_records(pytester):
    chosen = (
        "[*vlse.functions.select(d=3, traits='categorical'), "
        "vlse.functions.get('gaussian_peak', 2, a=[1, 2])]"
    )
    run(pytester, chosen).assert_outcomes(passed=20)
    records = vlse.load(pytester.path / "out")
    assert set(zip(records.function, records.d, strict=True)) == {
        ("moon_mixed", 3),
        ("gaussian_peak(a=[1,2])", 2),
    }


def test_a_formula_that_is_not_finite_fails_its_cases(pytester):
    result = run(pytester, 'vlse.Function("broken", lambda x: x[:, 0] * np.nan, 0, 1)')
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*output of broken must be finite*It failed at x = *"])
