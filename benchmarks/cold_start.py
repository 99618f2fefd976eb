"""What an empty Numba cache adds to a small study against `gp`, in CPU time.

python benchmarks/cold_start.py [REPEATS]      (Linux and macOS; default: 3)
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLE = """
from sklearn.svm import SVR

import pytest_vlse as vlse


@vlse.benchmark(functions=["franke", "friedman", "piston"], sizes=["10d"], against=["gp", "linear"])
def test_svr(vlse_case):
    vlse_case.evaluate(SVR(C=100, epsilon=0.01))
"""


def cpu_seconds_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_example(folder):
    """CPU seconds of one pytest run that keeps Numba's cache in this folder."""
    variables = {"NUMBA_CACHE_DIR": str(folder / "numba"), "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "pytest", "-q", "--vlse-save=baseline.json"]
    before = cpu_seconds_of_children()
    subprocess.run(command, cwd=folder, env=os.environ | variables, check=True, capture_output=True)
    return cpu_seconds_of_children() - before


def cold_and_warm():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "test_emulator.py").write_text(EXAMPLE)
        return run_example(folder), run_example(folder)


def main():
    pairs = [cold_and_warm() for _ in range(int(sys.argv[1]) if sys.argv[1:] else 3)]
    for cold, warm in pairs:
        print(f"cold {cold:.1f} s, warm {warm:.1f} s")
    ratio = statistics.median(cold / warm for cold, warm in pairs)
    print(f"A cold cache takes {ratio:.2f} times as long.")


if __name__ == "__main__":
    main()
