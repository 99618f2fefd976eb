"""The gate beside pytest's own switches and other plugins."""

import pytest

RERUNS = ("vlse", "xdist", "rerunfailures")


def test_a_dead_worker_is_a_crashed_case(saved):
    saved.with_trouble("os._exit(1)")
    saved.setenv("TROUBLE", "1")
    result = saved.gate("-n", "2", "--vlse-report=out", "--vlse-partial")
    assert result.ret == 1
    assert "1 case crashed: mine on bowl-5d-r2" in result.text
    assert sorted(row["status"] for row in saved.rows()) == ["crashed"] + ["ok"] * 9


def test_a_crash_in_a_group_is_one_crashed_case(project):
    project.with_trouble("os._exit(1)", before="@pytest.mark.xdist_group('gpu')")
    project.setenv("TROUBLE", "1")
    project.run("-n", "1", "--dist=loadgroup", "--vlse-report=out").assert_outcomes(9, failed=1)
    assert sorted(row["status"] for row in project.rows()) == ["crashed"] + ["ok"] * 9


@pytest.mark.parametrize(
    ("statement", "flags", "status"),
    [("1 / 0", (), "failed"), ("os._exit(1)", ("-n1", "--max-worker-restart=0"), "crashed")],
)
def test_a_rivals_failure_is_ranked_and_fails_nothing(project, statement, flags, status):
    project.write("""
        @vlse.benchmark(against=["mean"], **GRID)
        def test_mine(vlse_case): guess(vlse_case)
    """)
    project.pytester.makeconftest(f"""
        import os
        def pytest_runtest_call(item):
            if "against-mean-bowl-5d-r2" in item.name: {statement}
    """)
    result = project.save("--vlse-report=out", *flags)
    assert result.ret == 0
    result.assert_outcomes(passed=20, xfailed=1)
    assert [(r["method"], r["status"]) for r in project.rows() if r["error"]] == [("mean", status)]


def test_an_ungated_failure_blocks_neither_gate_nor_save(saved):
    saved.write(
        "@vlse.benchmark(gate=False, **GRID)\ndef test_other(vlse_case): 1 / 0", "test_b.py"
    )
    result = saved.gate("--vlse-save=other.json")
    result.assert_outcomes(passed=12, failed=10)
    assert (saved.path / "other.json").exists()


def test_workers_that_keep_dying_leave_no_case_unaccounted(saved):
    saved.write("@vlse.benchmark(**GRID)\ndef test_mine(vlse_case): os._exit(1)")
    result = saved.gate("-n", "1", "--max-worker-restart=1", "--vlse-report=out")
    assert result.ret != 0
    assert sorted(row["status"] for row in saved.rows()) == ["crashed"] * 2 + ["skipped"] * 8


def test_exitfirst_neither_gates_nor_saves(saved, workers):
    before = saved.baseline.read_text()
    saved.write("def test_first(): raise AssertionError", "test_a.py")
    saved.setenv("HARM", "0.5")
    result = saved.save("-x", *workers)
    assert result.ret != 0
    assert "nothing was gated or saved" in result.text
    assert saved.baseline.read_text() == before


def test_an_early_exit_with_status_0_is_not_a_pass(saved):
    saved.with_trouble("pytest.exit('enough', returncode=0)")
    saved.setenv("TROUBLE", "1")
    assert saved.gate().ret == 1


def test_last_failed_does_not_pass_on_one_case(saved, workers):
    saved.with_trouble("raise RuntimeError")
    saved.setenv("TROUBLE", "1")
    saved.run("--vlse")
    saved.delenv("TROUBLE")
    result = saved.gate("--lf", *workers)
    assert result.ret == 1
    assert "1 of 10 cases compared" in result.text


def test_last_failed_after_a_regression_reruns_the_benchmark(saved):
    saved.setenv("HARM", "2")
    assert saved.gate().ret == 1
    saved.delenv("HARM")
    saved.gate("--lf").assert_outcomes(passed=11)


@pytest.mark.parametrize("flag", ["--collect-only", "--setup-plan", "--setup-only"])
def test_a_dry_run_gives_no_verdict_and_writes_nothing(saved, flag):
    result = saved.gate(flag, "--vlse-save=other.json", "--vlse-report=out")
    assert result.ret == 0
    assert "Gate" not in result.text
    assert not (saved.path / "other.json").exists()
    assert not (saved.path / "out").exists()


def test_only_the_last_attempt_of_a_rerun_counts(saved, workers):
    once = "assert os.path.exists('tried') or open('tried', 'w').close()"
    saved.with_trouble(once)
    saved.setenv("TROUBLE", "1")
    result = saved.gate("--reruns=1", "--vlse-report=out", *workers, plugins=RERUNS)
    assert result.ret == 0
    assert saved.calls() == 11
    assert [row["status"] for row in saved.rows()] == ["ok"] * 10


def test_reruns_do_not_rescue_a_case_that_always_fails(saved):
    saved.with_trouble("raise RuntimeError")
    saved.setenv("TROUBLE", "1")
    assert "1 case failed" in saved.gate("--reruns=2", plugins=RERUNS).text


@pytest.mark.parametrize(("method", "flags"), [("signal", ()), ("thread", ("-n", "1"))])
def test_a_timeout_fails_the_gate(saved, method, flags):
    saved.with_trouble("import time; time.sleep(60)")
    saved.setenv("TROUBLE", "1")
    result = saved.gate(
        "-ptimeout", "--timeout=2", f"--timeout-method={method}", *flags, apart=True
    )
    assert result.ret == 1
    assert "1 case timed out: mine on bowl-5d-r2" in result.text


@pytest.mark.parametrize(
    "flags",
    [
        ("-p", "no:xdist"),
        ("-p", "no:cacheprovider"),
        ("-W", "error", "--strict-markers", "--import-mode=importlib"),
        ("-W", "error", "-n", "2", "-p", "no:benchmark", "--dist=worksteal"),
        ("-n", "2", "--dist=loadgroup"),
    ],
    ids=" ".join,
)
def test_the_gate_works_with_every_plugin_loaded(saved, flags):
    saved.write("""
        @pytest.mark.filterwarnings("error")
        @vlse.benchmark(against=["mean"], **GRID)
        def test_mine(vlse_case): guess(vlse_case)
    """)
    saved.setenv("HARM", "2")
    result = saved.gate(*flags, plugins=(), apart=True)
    result.assert_outcomes(passed=20, failed=1)
    assert "SRR regression in mine; 10 of 10" in result.text


def test_pytest_benchmark_keeps_its_own_fixture(saved):
    saved.write("def test_speed(benchmark): benchmark.pedantic(int, rounds=1)", "test_speed.py")
    saved.gate(plugins=(), apart=True).assert_outcomes(passed=12)
