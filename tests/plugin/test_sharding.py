import shutil

import pytest

WITH_RIVAL = """
    @vlse.benchmark(against=["mean"], **GRID)
    def test_mine(vlse_case): guess(vlse_case)
"""


def run_shards(project, count, *flags):
    for index in range(1, count + 1):
        result = project.run(f"--vlse-shard={index}/{count}", f"--vlse-report=s{index}", *flags)
        assert result.ret == 0
    return [f"s{index}" for index in range(1, count + 1)]


@pytest.mark.parametrize("count", [3, 12], ids=["full", "some empty"])
def test_merged_shards_equal_one_run(project, count):
    project.write(WITH_RIVAL)
    project.run("--vlse-report=whole")
    shards = run_shards(project, count)
    assert (min(len(project.rows(shard)) for shard in shards) == 0) == (count == 12)
    assert project.vlse("merge", *reversed(shards), "-o", "merged")[0] == 0
    assert project.results("merged") == project.results("whole")


def test_a_shard_gives_no_verdict_and_says_how_to_get_one(saved, workers):
    saved.pytester.makeini("[pytest]\nvlse_baseline = baseline.json")
    result = saved.run("--vlse-shard=1/2", "--vlse-report=s1", *workers)
    assert result.ret == 0
    assert "Gate" not in result.text
    result.stdout.fnmatch_lines(["*vlse merge*vlse compare*"])
    for command in (["compare", "baseline.json", "s1"], ["save", "s1", "baseline.json"]):
        code, text = saved.vlse(*command)
        assert code == 4
        assert "vlse merge" in text


def test_save_and_compare_work_on_a_merged_run(saved):
    saved.vlse("merge", *run_shards(saved, 2), "-o", "good")
    assert saved.vlse("save", "good", "copy.json")[0] == 0
    assert (saved.path / "copy.json").read_text() == saved.baseline.read_text()
    saved.setenv("HARM", "2")
    saved.vlse("merge", *run_shards(saved, 2), "-o", "bad")
    saved.vlse("save", "bad", "bad.json")
    for before in ("baseline.json", "good"):
        assert saved.vlse("compare", before, "good")[0] == 0
        for now in ("bad", "bad.json"):
            code, text = saved.vlse("compare", before, now)
            assert code == 1
            assert "SRR regression in mine; 10 of 10" in text
    assert "Gate failed" in (saved.path / "bad/summary.md").read_text()
    assert saved.vlse("compare", "baseline.json", "bad", "--tolerance=0.99")[0] == 1
    assert saved.vlse("compare", "absent.json", "good")[0] == 4


def test_compare_uses_the_runs_own_gate_settings(saved):
    saved.setenv("HARM", "1.2")
    saved.run("--vlse-report=out", "-o", "vlse_tolerance=0.3")
    assert saved.vlse("compare", "baseline.json", "out")[0] == 0
    assert saved.vlse("compare", "baseline.json", "out", "--tolerance=0.02")[0] == 1


def test_a_failure_in_one_shard_fails_the_comparison(saved):
    saved.with_trouble("pytest.xfail()")
    saved.setenv("TROUBLE", "1")
    saved.vlse("merge", *run_shards(saved, 2), "-o", "merged")
    code, text = saved.vlse("compare", "baseline.json", "merged", "--partial")
    assert code == 1
    assert "1 case failed" in text


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("missing", "Missing shards: 2/2"),
        ("unfinished", "Unfinished: s2"),
        ("seed", "Mismatched root seed"),
        ("count", "Mismatched shard count"),
        ("marker", "Mismatched study"),
        ("selection", "Mismatched study"),
        ("repeated", "given twice"),
        ("no folder", "not a report folder"),
    ],
)
def test_merge_refuses_an_incoherent_set(project, fault, message):
    shards = run_shards(project, 2)
    again = {
        "seed": ["--vlse-shard=2/2", "--vlse-seed=1"],
        "count": ["--vlse-shard=2/3"],
        "marker": ["--vlse-shard=2/2"],
        "selection": ["--vlse-shard=2/2", "-kwave"],
    }
    if fault == "marker":
        project.write(WITH_RIVAL)
    if fault in again:
        project.run("--vlse-report=s2", *again[fault])
    if fault == "unfinished":
        journal = project.path / "s2/journal.jsonl"
        journal.write_text(journal.read_text()[:-20])
    shutil.copytree(project.path / "s2", project.path / "copy")
    given = {"missing": ["s1"], "repeated": [*shards, "copy"], "no folder": ["s1", "s9"]}
    code, text = project.vlse("merge", *given.get(fault, shards), "-o", "merged")
    assert code == 4
    assert message in text
    assert not (project.path / "merged").exists()


def test_whole_runs_merge_unless_they_disagree(project):
    project.write(WITH_RIVAL)
    project.run("--vlse-report=first")
    project.setenv("HARM", "2")
    project.run("--vlse-report=changed")
    project.write(WITH_RIVAL.replace("test_mine", "test_other"))
    project.run("--vlse-report=second")
    assert project.vlse("merge", "first", "second", "-o", "out")[0] == 0
    assert len(project.rows()) == 30
    code, text = project.vlse("merge", "first", "changed", "-o", "out")
    assert code == 4
    assert "conflict" in text
