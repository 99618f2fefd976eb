"""What the plugin costs on top of pytest: when idle, and for each case of a large study.

python benchmarks/plugin_cost.py [CASES ...]      (Linux and macOS; default: 10000 100000)
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

PLAIN = """
import pytest
@pytest.mark.parametrize("case", range({cases}))
def test_plain(case): pass
"""
STUDY = """
import pytest_vlse as vlse
functions = [vlse.Function(f"f{{k}}", lambda x: x.sum(axis=1), [0, 0], [1, 1]) for k in range(100)]
@vlse.benchmark(functions=functions, sizes=list(range(10, 10 + {cases} // 1000)), replicates=10)
def test_trivial(vlse_case):
    vlse_case.record(vlse_case.x_test[:, 0])
"""
ENVIRONMENT = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "OPENBLAS_NUM_THREADS": "1"}


def cost(source, *flags):
    """CPU seconds and peak megabytes of one pytest run."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_it.py").write_text(source)
        command = [sys.executable, "-m", "pytest", "-q", *flags]
        with subprocess.Popen(
            command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.DEVNULL
        ) as run:
            _, status, usage = os.wait4(run.pid, 0)
    assert status == 0, f"{command} failed"
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return usage.ru_utime + usage.ru_stime, megabytes


def main():
    one_test = PLAIN.format(cases=1)
    extra = [cost(one_test, "-p", "vlse")[0] - cost(one_test)[0] for _ in range(21)]
    print(f"An idle plugin adds {statistics.median(extra) * 1000:.1f} ms.\n")
    print("| cases | pytest alone | with the plugin | plugin's ms a case |")
    print("|--:|--:|--:|--:|")
    for cases in map(int, sys.argv[1:] or [10_000, 100_000]):
        plain = cost(PLAIN.format(cases=cases))
        study = cost(STUDY.format(cases=cases), "-p", "vlse", "--vlse")
        totals = " | ".join("{:.1f} s, {:.0f} MB".format(*usage) for usage in (plain, study))
        print(f"| {cases:,} | {totals} | {(study[0] - plain[0]) / cases * 1000:.2f} |")


if __name__ == "__main__":
    main()
