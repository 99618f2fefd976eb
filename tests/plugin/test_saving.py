import json

import pytest


def stored(project):
    return json.loads(project.baseline.read_text())["cases"]


def test_the_file_is_sorted_text_with_a_case_a_line_and_no_timings(project, workers):
    project.write("@vlse.benchmark(**GRID)\ndef test_mine(vlse_case): vlse_case.evaluate('linear')")
    assert project.save(*workers).ret == 0
    lines = [line for line in project.baseline.read_text().splitlines() if "rmspe" in line]
    cases = [json.loads(line.rstrip(",")) for line in lines]
    places = [(case["cell"]["function"], case["replicate"]) for case in cases]
    assert places == [(function, r) for function in ("bowl", "wave") for r in range(5)]
    assert "seconds" not in project.baseline.read_text()


def test_an_unchanged_method_on_another_machine_gives_no_diff(saved):
    saved.baseline.write_text(saved.baseline.read_text().replace('"numpy": "', '"numpy": "0.'))
    before = saved.baseline.read_text()
    saved.setenv("HARM", "1.00001")
    saved.setenv("GAIN", "1.000000000001")
    assert "10 unchanged" in saved.save().text
    assert saved.baseline.read_text() == before


def test_saving_a_subset_changes_only_its_lines(saved):
    before = saved.baseline.read_text().splitlines()
    saved.setenv("HARM", "2")
    result = saved.save("-k", "wave")
    after = saved.baseline.read_text().splitlines()
    changed = [old for old, new in zip(before, after, strict=True) if old != new]
    assert len(changed) == 5
    assert all('"wave"' in line for line in changed)
    result.stdout.fnmatch_lines(["*5 changed, 5 kept*", "Got worse:", "*wave-5d*2.00x*"])


def test_saving_shows_what_got_better(saved):
    saved.setenv("HARM", "0.5")
    saved.save().stdout.fnmatch_lines(["Got better:", "*0.50x*"])


@pytest.mark.parametrize(
    "statement",
    ["raise RuntimeError", "pytest.skip()", "pytest.xfail()", "raise KeyboardInterrupt"],
)
def test_a_flawed_run_saves_nothing(saved, statement):
    before = saved.baseline.read_text()
    saved.with_trouble(statement)
    saved.setenv("TROUBLE", "1")
    saved.setenv("HARM", "2")
    assert saved.save("--vlse-report=out", apart="Keyboard" in statement).ret != 0
    assert saved.vlse("save", "out", "baseline.json")[0] == 1
    assert saved.baseline.read_text() == before


def test_an_empty_run_saves_nothing(saved, workers):
    before = saved.baseline.read_text()
    saved.write("def test_ordinary(): pass")
    assert saved.save("--vlse-prune", *workers).ret == 1
    assert saved.baseline.read_text() == before


def test_a_failed_gate_saves_nothing(saved):
    before = saved.baseline.read_text()
    saved.setenv("HARM", "2")
    assert saved.save("--vlse-baseline=baseline.json").ret == 1
    assert saved.baseline.read_text() == before


def test_saving_never_overwrites_another_kind_of_file(project):
    project.baseline.write_text('{"precious": true}')
    assert project.save().ret == 4
    assert project.baseline.read_text() == '{"precious": true}'


def test_a_failed_write_leaves_the_old_baseline(saved):
    before = saved.baseline.read_text()
    saved.with_trouble("request_full_disk()")
    saved.pytester.makeconftest("""
        import builtins, os
        def refuse(descriptor): raise OSError(28, "No space left on device")
        builtins.request_full_disk = lambda: setattr(os, "fsync", refuse)
    """)
    saved.setenv("TROUBLE", "1")
    saved.setenv("HARM", "2")
    result = saved.save(apart=True)
    assert result.ret == 4
    assert "No space left" in result.text
    assert saved.baseline.read_text() == before
    assert not list(saved.path.glob(".*.tmp"))


def test_prune_drops_what_is_gone(saved):
    (saved.path / "test_study.py").unlink()
    saved.write("@vlse.benchmark(**GRID)\ndef test_new(vlse_case): guess(vlse_case)", "test_new.py")
    assert saved.save().ret == 0
    assert len(stored(saved)) == 20
    assert "10 pruned" in saved.save("--vlse-prune").text
    assert {case["method"] for case in stored(saved)} == {"new"}


@pytest.mark.parametrize(
    "subset",
    [
        ["-k", "wave"],
        ["-k", "wave", "-n", "2"],
        ["--vlse-replicates=2"],
        ["--deselect=test_study.py::test_mine[wave-5d-r0]"],
        ["test_study.py::test_mine[wave-5d-r0]"],
        ["test_other.py"],
    ],
    ids=" ".join,
)
def test_prune_is_refused_on_a_subset(saved, subset):
    saved.write("@vlse.benchmark(**GRID)\ndef test_b(vlse_case): guess(vlse_case)", "test_other.py")
    before = saved.baseline.read_text()
    result = saved.save("--vlse-prune", *subset)
    assert result.ret == 4
    assert "merely left out" in result.text
    assert saved.run("--vlse-report=out", *subset).ret == 0
    assert saved.vlse("save", "out", "baseline.json", "--prune")[0] == 4
    assert saved.baseline.read_text() == before


def test_a_loss_is_shown_beside_a_change_in_the_gated_scores(saved):
    saved.setenv("HARM", "5")
    saved.setenv("NO_SD", "1")
    failed = saved.gate().text
    assert "SRR regression in mine" in failed
    assert "--vlse-partial" not in failed
    assert "Got worse" in saved.save().text


def test_a_gated_score_that_is_never_recorded_is_not_saved(project):
    project.write(
        "@vlse.benchmark(**GRID, gate={'mea': 'lower'})\ndef test_m(vlse_case):\n"
        "    guess(vlse_case, metrics={'mae': 1})"
    )
    result = project.save()
    assert (result.ret, "gate= names mea" in result.text) == (1, True)
    assert not project.baseline.exists()


@pytest.mark.parametrize("first", [".", "suite"])
def test_pruning_does_not_depend_on_the_folder_that_pytest_runs_in(project, monkeypatch, first):
    def save(folder, *args):
        monkeypatch.chdir(project.path / folder)
        return project.run(f"--vlse-save={project.baseline}", *args)

    (project.path / "suite").mkdir()
    (project.path / "test_study.py").rename(project.path / "suite/test_study.py")
    other = "@vlse.benchmark(**GRID)\ndef test_b(vlse_case): guess(vlse_case)"
    project.write(other, "suite/test_other.py")
    save(first)
    before = project.baseline.read_text()
    assert save(".", "suite/test_study.py", "--vlse-prune").ret == 4
    assert save("suite", "--vlse-prune").ret == 0
    assert project.baseline.read_text() == before


def test_pruning_is_not_advised_where_it_would_be_refused(saved):
    saved.write("@vlse.benchmark(**GRID)\ndef test_b(vlse_case): guess(vlse_case)", "test_other.py")
    saved.save()
    assert "prune" not in saved.gate("test_other.py", "--vlse-report=out").text
    assert "prune" not in saved.vlse("compare", "baseline.json", "out")[1]


def test_small_losses_add_up_under_the_gate_until_a_save_without_it(saved):
    def step(harm, *args):
        saved.setenv("HARM", str(harm))
        return saved.save(*args)

    gated = "--vlse-baseline=baseline.json"
    assert "holds 10 cases to earlier scores" in step(1.018, gated).text
    assert step(1.018, gated).ret == 0
    assert step(1.018**2, gated).ret == 1
    assert step(1.018**2).ret == 0
    assert "accepted" not in saved.baseline.read_text()
    assert step(1.018**3, gated).ret == 0


def test_parameters_are_stored_once_and_named_when_the_gate_fails(project):
    project.write("""
        class Shifted:
            def __init__(self, alpha=0): self.alpha = alpha
            def fit(self, x, y): pass
            def predict(self, x): return np.full(len(x), self.alpha)
        @vlse.benchmark(**GRID)
        def test_mine(vlse_case): vlse_case.evaluate(Shifted(float(os.environ["ALPHA"])))
    """)
    project.setenv("ALPHA", "0.01")
    project.save()
    assert project.baseline.read_text().count('"alpha"') == 1
    project.setenv("ALPHA", "100")
    assert "Parameters of mine that changed: alpha 0.01 -> 100.0." in project.gate().text
