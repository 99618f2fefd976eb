"""Studies with gradients and cheap runs are gated, sharded and reported like any other."""

import pandas as pd
import pytest

import pytest_vlse as vlse

STUDY = """
from sklearn.linear_model import LinearRegression

def changed(name):
    return 1 + 1e-6 * (name in os.environ)

SINE = vlse.Function(
    "sine",
    lambda x: 1e4 * np.sin(x),
    0,
    3,
    gradient=lambda x: 1e4 * changed("GRADIENT") * np.cos(x),
    low_fidelity=lambda x: 1e4 * changed("CHEAP") * x,
)

class Mine(LinearRegression):
    def fit(self, X, y, gradients, x_low, y_low):
        return super().fit(x_low, y_low + float(os.environ.get("HARM", 0)))

KEYWORDS = dict(functions=SINE, sizes=5, replicates=5, gradients=True, against="mean")

@vlse.benchmark(low_fidelity="20d", **KEYWORDS)
@vlse.benchmark(low_fidelity="40d", **KEYWORDS)
def test_mine(vlse_case):
    vlse_case.evaluate(Mine())
"""


@pytest.mark.parametrize(
    ("variable", "message"),
    [("GRADIENT", "data changed"), ("CHEAP", "data changed"), ("HARM", "regress")],
)
def test_the_gate_notices_other_extras_and_a_worse_model(project, variable, message):
    project.write(STUDY)
    assert project.save().ret == 0
    assert project.run("--vlse-baseline=baseline.json").ret == 0
    project.setenv(variable, "9")
    result = project.run("--vlse-baseline=baseline.json")
    assert result.ret == 1
    assert message in result.stdout.str().lower()
    assert "low_fidelity" in result.stdout.str()


def test_shards_merge_into_a_ranking_for_each_number_of_cheap_runs(project):
    project.write(STUDY)
    shown = project.run("--vlse-report=whole", "-v").stdout.str()
    for size in ("20d", "40d"):
        assert f"test_mine[sine-5-low_fidelity_{size}-r0]" in shown
        assert shown.count(f"(gradients=True, low_fidelity={size})") == 1
    for index in (1, 2):
        assert project.run(f"--vlse-shard={index}/2", f"--vlse-report=part{index}").ret == 0
    assert project.vlse("merge", "part1", "part2", "-o", "merged")[0] == 0
    columns = ["method", "low_fidelity", "gradients", "replicate", "rmspe"]
    pd.testing.assert_frame_equal(vlse.load("merged")[columns], vlse.load("whole")[columns])
