import subprocess
import sys

import pytest


def collected(project, *args):
    result = project.run("--vlse", "--collect-only", "-q", *args)
    return [line.partition("::")[2] for line in result.outlines if "::" in line]


def test_without_the_flag_each_benchmark_is_one_skipped_item(project):
    project.write("""
        @pytest.mark.parametrize("k", [1, 2, 3])
        @vlse.benchmark(against=["gp"])
        def test_mine(vlse_case, k): raise AssertionError
        def test_ordinary(): pass
    """)
    project.run().assert_outcomes(passed=1, skipped=1)
    assert not (project.path / ".vlse").exists()


def test_loading_the_plugin_imports_no_numerical_library(project):
    (project.path / "test_study.py").write_text(
        "import sys\ndef test_light():\n"
        "    assert 'pytest_vlse.plugin' in sys.modules\n"
        "    assert not {'numpy', 'scipy', 'pandas', 'msgspec', 'numba'} & sys.modules.keys()\n"
    )
    project.run(apart=True).assert_outcomes(passed=1)


def test_the_library_needs_neither_pytest_nor_the_slow_imports():
    program = (
        "import sys, pytest_vlse as v; f = v.functions.get('borehole');"
        "f(f.from_unit(v.designs.lhd(4, f.d, 0))); v.emulators;"
        "assert not {'pytest', 'sklearn', 'numba', 'pandas'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_bare_marker_takes_all_defaults(project):
    project.write("@vlse.benchmark\ndef test_mine(vlse_case): pass")
    ids = collected(project)
    assert len(ids) == 10 * 2 * 10
    assert "test_mine[borehole-10d-r3]" in ids


def test_two_spellings_of_a_size_are_one_cell(project):
    project.write("""
        @vlse.benchmark(functions=[WAVE, BOWL], sizes=["5d", 10], replicates=1)
        def test_mine(vlse_case): pass
    """)
    assert collected(project) == [f"test_mine[{c}-r0]" for c in ("wave-5d", "wave-10", "bowl-5d")]


def test_flags_override_the_marker(project):
    flags = "--vlse-functions=branin,forrester", "--vlse-sizes=7", "--vlse-replicates=1"
    assert collected(project, *flags) == ["test_mine[branin-7-r0]", "test_mine[forrester-7-r0]"]


def test_only_leaves_ordinary_tests_out(project):
    project.write("def test_ordinary(): raise AssertionError", "test_other.py")
    project.run("--vlse-only").assert_outcomes(passed=10, deselected=1)


TWO_TESTS = """
    @vlse.benchmark(against=["mean"], **GRID)
    def test_first(vlse_case): guess(vlse_case)
    @pytest.mark.second
    @vlse.benchmark(against=["mean", "linear"], **GRID)
    def test_second(vlse_case): guess(vlse_case)
"""


def test_a_rival_runs_once_however_many_tests_ask(project):
    project.write(TWO_TESTS)
    project.run("--vlse-report=out").assert_outcomes(passed=40)
    methods = [row["method"] for row in project.rows()]
    assert methods == [m for m in ("first", "linear", "mean", "second") for _ in range(10)]


@pytest.mark.parametrize("only", ["-ksecond", "-msecond", "test_study.py::test_second"])
def test_a_selected_test_keeps_its_rivals(project, only):
    project.write(TWO_TESTS)
    project.run("--vlse-report=out", only)
    assert {row["method"] for row in project.rows()} == {"second", "mean", "linear"}


def test_a_skipped_test_skips_its_rivals(project):
    project.write("""
        @pytest.mark.skipif(True, reason="not here")
        @vlse.benchmark(against=["mean"], **GRID)
        def test_mine(vlse_case): guess(vlse_case)
    """)
    project.run("--vlse").assert_outcomes(skipped=20)


def test_a_skipped_test_does_not_take_a_rival_from_another(project):
    project.write(TWO_TESTS.replace("    @vlse", "    @pytest.mark.skip\n    @vlse", 1))
    project.run("--vlse").assert_outcomes(passed=30, skipped=10)


def test_names_follow_the_test_and_its_own_parameters(project):
    project.write("""
        class TestGroup:
            @pytest.mark.parametrize("kernel", ["rbf", "matern-2"])
            @vlse.benchmark(functions=WAVE, sizes=5, replicates=1)
            def test_model(self, vlse_case, vlse_function, vlse_design, kernel):
                assert vlse_function is WAVE
                assert (vlse_design == vlse_case.x_train).all()
                guess(vlse_case)
                guess(vlse_case, name=f"also {kernel}")
    """)
    assert project.run("--vlse-report=out").ret == 0
    names = {row["method"] for row in project.rows()}
    assert names == {"model[rbf]", "model[matern-2]", "also rbf", "also matern-2"}


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ("functions='borhole'", "Did you mean 'borehole'?"),
        ("replicate=3", "Did you mean 'replicates'?"),
        ("sizes=['ten']", "got 'ten'"),
        ("against=['gpp']", "Did you mean 'gp'?"),
        ("replicates=10**9", "the limit is 1,000,000"),
    ],
)
@pytest.mark.parametrize("flags", [(), ("--vlse",)])
def test_a_bad_marker_is_one_error_at_collection(project, keywords, message, flags):
    project.write(f"@vlse.benchmark({keywords})\ndef test_mine(vlse_case): pass")
    result = project.run(*flags)
    result.assert_outcomes(errors=1)
    assert message in result.text
    assert "Traceback" not in result.text
    assert not (project.path / ".vlse").exists()


def test_a_bad_marker_under_xdist_saves_nothing(project):
    project.write("@vlse.benchmark(sizes=0)\ndef test_bad(vlse_case): pass", "test_bad.py")
    assert project.save("-n", "2").ret != 0
    assert not project.baseline.exists()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("@vlse.benchmark('quick')\ndef test_mine(vlse_case): pass", "functions='quick'"),
        ("@vlse.benchmark\ndef test_mine(): pass", "Give it the argument vlse_case"),
        ("def test_mine(vlse_case): pass", "put @vlse.benchmark on the test"),
    ],
)
def test_marker_and_fixture_go_together(project, source, message):
    project.write(source)
    result = project.run("--vlse")
    result.assert_outcomes(errors=1)
    assert message in result.text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--vlse-functions=borhole"], "Did you mean 'borehole'?"),
        (["--vlse-sizes=5x"], "got '5x'"),
        (["--vlse-replicates=0"], "1 or more"),
        (["--vlse-seed=-1"], "0 or more"),
        (["--vlse-shard=0/2"], "1 <= I <= N"),
        (["--vlse-baseline="], "empty value"),
        (["--vlse-prune"], "Add --vlse-save"),
        (["--vlse-partial"], "Add --vlse-baseline"),
        (["--vlse", "-o", "vlse_alpha=5%"], "vlse_alpha takes a number"),
        (["--vlse", "--dist=each", "--tx=popen"], "every case twice"),
        (["--vlse-report=test_study.py"], "needs a folder"),
    ],
)
def test_bad_options_are_usage_errors(project, flags, message):
    result = project.run(*flags)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert message in result.text
