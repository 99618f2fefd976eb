"""A verdict is about one version of the code: today's. None of these projects is under git."""

import shutil

import pytest

import pytest_vlse as vlse

BENCHMARK = """
@vlse.benchmark(**GRID)
def test_mine(vlse_case):
    import helper
    open("table.txt").close()
    guess(vlse_case)
    if is_chosen(vlse_case):
        exec(os.environ["TROUBLE"])
"""


@pytest.fixture
def study(project):
    project.write(BENCHMARK)
    for name in ("helper.py", "table.txt", "README.md"):
        (project.path / name).write_text("# one\n# two\n")
    assert project.save("--vlse-report=out").ret == 0
    return project


def edit(project, name):
    with (project.path / name).open("a") as file:
        file.write("# edited\n")


@pytest.mark.parametrize("name", ["test_study.py", "helper.py", "table.txt", "conftest.py"])
def test_an_edit_stops_a_resumed_run_from_gating_or_saving(study, name):
    edit(study, name)
    for result in study.gate("--vlse-resume=out"), study.save("--vlse-resume=out"):
        assert (result.ret, f"another version of {name}," in result.text) == (4, True)
    assert study.run("--vlse-resume=out").ret == 0
    for command in ("compare", "baseline.json", "out"), ("save", "out", "baseline.json"):
        code, text = study.vlse(*command)
        assert (code, f"mixes two versions of {name}," in text) == (1, True)


def test_what_conftest_reads_counts_and_the_baseline_does_not(study):
    study.pytester.makeconftest("open('README.md').close()")
    study.gate("--vlse-report=out")
    study.baseline.write_text(study.baseline.read_text() + "\n")
    assert study.gate("--vlse-resume=out").ret == 0
    edit(study, "README.md")
    assert "another version of README.md," in study.gate("--vlse-resume=out").text


def test_an_unused_file_may_change_and_an_edit_may_be_undone(study):
    edit(study, "README.md")
    edit(study, "helper.py")
    study.run("--vlse-resume=out")
    (study.path / "helper.py").write_text("# one\n# two\n")
    assert study.gate("--vlse-resume=out").ret == 0


def test_a_stored_run_is_compared_with_a_note_of_later_edits(study):
    edit(study, "helper.py")
    code, text = study.vlse("compare", "baseline.json", "out")
    assert (code, "helper.py changed since" in text) == (0, True)


@pytest.mark.parametrize(
    ("name", "flags", "words"),
    [("helper.py", (), "changed during the run"), ("table.txt", ("-n1",), "mixes two versions")],
)
def test_an_edit_during_the_run_fails_the_gate(study, name, flags, words):
    study.setenv("TROUBLE", f"os.system('echo pass | tee -a {name[:-1]}?')")
    result = study.gate(*flags)
    assert (result.ret, words in result.text, name in result.text) == (1, True, True)


def test_shards_merge_across_folders_and_line_endings_but_not_edits(study, tmp_path, monkeypatch):
    study.run("--vlse-shard=1/2", "--vlse-report=s1")
    other = shutil.copytree(study.path, tmp_path / "other", ignore=shutil.ignore_patterns("__py*"))
    (other / "helper.py").write_bytes(b"# one\r\n# two\r\n")
    with monkeypatch.context() as patch:
        patch.chdir(other)
        study.run("--vlse-shard=2/2", f"--vlse-report={study.path}/s2")
    assert study.vlse("merge", "s1", "s2", "-o", "merged")[0] == 0
    assert study.vlse("compare", "baseline.json", "merged")[0] == 0

    edit(study, "helper.py")
    study.run("--vlse-shard=2/2", "--vlse-report=s2")
    code, text = study.vlse("merge", "s1", "s2", "-o", "merged")
    assert (code, "different versions of helper.py." in text) == (4, True)
    assert study.vlse("compare", "baseline.json", "merged")[0] == 4

    study.run("--vlse-shard=1/2", "--vlse-resume=s1")
    code, text = study.vlse("merge", "s1", "s2", "-o", "merged")
    assert (code, "s1: The run mixes two versions of helper.py" in text) == (4, True)


def test_whole_runs_of_different_code_are_ranked_together_but_not_saved(study):
    edit(study, "helper.py")
    study.run("--vlse-report=later")
    assert study.vlse("merge", "out", "later", "-o", "merged")[0] == 0
    code, text = study.vlse("save", "merged", "baseline.json")
    assert (code, "mixes two versions of helper.py" in text) == (1, True)


OWN_SETTINGS = """
import os
os.environ["HARM_LOG"] = os.urandom(4).hex()  # What the run sets itself is no setting.

def pytest_unconfigure():
    del os.environ["HARM_LOG"]

def pytest_addoption(parser):
    parser.addoption("--max-epochs", type=int, default=100)
    parser.addini("kernel", "", default="matern")
"""


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("max_epochs (option)", ["--max-epochs=1"]),
        ("kernel (ini key)", ["-o", "kernel=linear"]),
        ("pythonpath (option)", ["-o", "pythonpath=other"]),
        ("HARM (environment variable)", []),
    ],
)
def test_other_settings_stop_a_resumed_gate_and_a_merge_unless_ignored(project, name, flags):
    project.pytester.makeconftest(OWN_SETTINGS)
    project.save("--vlse-report=out")
    project.run("--vlse-shard=1/2", "--vlse-report=s1")
    assert project.gate("--vlse-resume=out").ret == 0
    if not flags:
        project.setenv("HARM", "1.001")
    word = name.split()[0]

    result = project.gate("--vlse-resume=out", *flags)
    assert (result.ret, f"another version of {name}," in result.text) == (4, True)
    assert f"vlse_ignore = {word}." in result.text
    assert project.gate("--vlse-resume=out", *flags, "-o", f"vlse_ignore={word}").ret == 0

    project.run("--vlse-shard=2/2", "--vlse-report=s2", *flags)
    code, text = project.vlse("merge", "s1", "s2", "-o", "merged")
    assert (code, f"add --ignore {word}." in text) == (4, True)
    assert project.vlse("merge", "s1", "s2", "-o", "merged", "--ignore", word)[0] == 0
    assert project.vlse("compare", "baseline.json", "merged")[0] == 0


def test_a_variable_counts_alike_with_and_without_workers(project):
    project.pytester.makeconftest(OWN_SETTINGS)
    project.save("--vlse-report=out", "-n1")
    assert project.gate("--vlse-resume=out").ret == 0
    project.setenv("HARM", "9")
    assert "HARM (environment variable)" in project.gate("--vlse-resume=out").text


NOTEBOOK = """
class Flat:
    def __init__(self, shift): self.shift = shift
    def fit(self, X, y): fits.append(X)
    def predict(self, X): return X[:, 0] * 0 + self.shift
fits = []
wave = vlse.Function("wave", lambda x: x[:, 0] ** 2, [0], [1])
vlse.run({"mine": Flat(1)}, functions=wave, replicates=2, report="out", resume=resume)
"""


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [("Flat(1)", "Flat(2)", "mine"), ("* 0 +", "* 0 -", "mine"), ("** 2", "** 3", "wave")],
)
def test_a_notebook_that_resumes_with_other_code_cannot_save(project, old, new, name):
    scope = {"__name__": "__main__", "vlse": vlse}
    for resume in False, True:
        exec(NOTEBOOK, scope | {"resume": resume})
    assert project.vlse("save", "out", "baseline.json")[0] == 0
    with pytest.warns(RuntimeWarning, match=f"mixes two versions of {name}"):
        exec(NOTEBOOK.replace(old, new), scope | {"resume": True})
    assert project.vlse("save", "out", "baseline.json")[0] == 1


def test_the_ignored_names_may_be_a_toml_list(project):
    project.delenv("PYTEST_ADDOPTS")
    project.pytester.makepyprojecttoml('[tool.pytest.ini_options]\nvlse_ignore = ["SD", "HARM"]')
    project.save("--vlse-report=out")
    project.setenv("HARM", "9")
    assert project.gate("--vlse-resume=out").ret == 0
