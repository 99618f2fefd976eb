"""How far sequential designs lower the error at 15d runs, and what they cost.

    python benchmarks/sequential_designs.py [--replicates 10] [--jobs 1] [SET ...]

Errors and times are ratios to those of one-shot designs on the same cases.
"""

import argparse

import numpy as np

import pytest_vlse as vlse

METHODS = ["lhd", "maxpro", "alm", "alc"]
MOST_RATIO, MOST_SECONDS = 0.75, 1.0  # of alc on quick


def function_sets():
    """The policies' constants were chosen on `tuning`. No choice rests on the other two."""
    quick = vlse.functions.suite("quick")
    names = tuple(function.name for function in quick)  # Their variants are left out too.
    pool = vlse.functions.select(max_d=8, min_difficulty=0.001, without="categorical")
    others = [function for function in pool if not function.name.startswith(names)]
    return {
        "quick": quick,
        "tuning": [function for function in others if function.difficulty <= 0.35],
        "harder": [function for function in others if function.difficulty > 0.35],
    }


def measure(name, functions, replicates, jobs):
    records = vlse.run(
        METHODS,
        compare="designs",
        functions=functions,
        sizes="15d",
        replicates=replicates,
        jobs=jobs,
    )
    assert (records.status == "ok").all()
    errors = np.log(
        records.pivot(index=["function", "replicate"], columns="method", values="rmspe")
    )
    by_function = errors.sub(errors["lhd"], axis=0).groupby("function").mean()
    ratios, seconds = np.exp(by_function.mean()), records.groupby("method").design_seconds
    print(f"{name}: {len(functions)} functions, {replicates} replicates")
    for method in METHODS[1:]:
        print(
            f"  {method:7}{ratios[method]:.2f} of lhd's RMSPE, "
            f"better on {(by_function[method] < 0).sum()}; "
            f"{seconds.mean()[method]:.3f} s a case (at most {seconds.max()[method]:.2f} s), "
            f"{seconds.mean()[method] / seconds.mean()['maxpro']:.1f} times maxpro's"
        )
    return ratios["alc"] <= MOST_RATIO and seconds.max()["alc"] <= MOST_SECONDS


def main():
    sets = function_sets()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(sets), help=", ".join(sets))
    parser.add_argument("--replicates", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=1)
    given = parser.parse_args()
    met = {name: measure(name, sets[name], given.replicates, given.jobs) for name in given.sets}
    if not met.get("quick", True):
        raise SystemExit(f"On quick, alc is above {MOST_RATIO} of lhd or {MOST_SECONDS} s a case.")


if __name__ == "__main__":
    main()
