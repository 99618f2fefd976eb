"""`cache=`: each point is simulated once, and never by another simulator than today's."""

import os
import sqlite3
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import pytest_vlse as vlse

X = np.array([[0.1], [0.2], [0.3]])


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)


def build(source, upper=1, **keywords):
    """A cached function from source that defines `f`, as a new process would build it."""
    sys.modules.pop("physics", None)
    scope = {"__name__": "__main__"}
    exec(f"import functools, os, subprocess, numpy as np\n{source}", scope)
    exec("calls = []\ndef counted(x):\n    calls.extend(x[:, 0])\n    return f(x)", scope)
    function = vlse.Function("sim", scope["counted"], [0], [upper], cache="runs", **keywords)
    function.calls = scope["calls"]
    return function


def test_each_distinct_point_is_simulated_once():
    source = "f = lambda x: np.sqrt(x[:, 0]) / 3"
    first, second = build(source), build(source)
    assert first([[0.1], [0.1], [0.0], [-0.0]]).tolist() == [np.sqrt(0.1) / 3] * 2 + [0, 0]
    assert second(X).tolist() == (np.sqrt(X[:, 0]) / 3).tolist()
    assert (first.calls, second.calls) == ([0.1, 0], [0.2, 0.3])


CHANGES = {
    "constant": "f = lambda x: x[:, 0] * GAIN",
    "global": "K = GAIN\nf = lambda x: x[:, 0] * K",
    "closure": "f = (lambda k: lambda x: x[:, 0] * k)(GAIN)",
    "default": "def f(x, *, k=GAIN): return x[:, 0] * k",
    "helper": "def k(n): return k(n - 1) if n else GAIN\nf = lambda x: x[:, 0] * k(2)",
    "partial": "f = functools.partial(lambda k, x: x[:, 0] * k, GAIN)",
    "large array": "K = np.ones(9999); K[5000] = GAIN\nf = lambda x: x[:, 0] * K[5000]",
    "long list": "K = [1.0] * 99 + [GAIN]\nf = lambda x: x[:, 0] * K[-1]",
    "table": "import pandas\nK = pandas.DataFrame({'k': [GAIN]})\nf = lambda x: x[:, 0] * K.k[0]",
    "method": "class S:\n def run(self, x): return x[:, 0] * GAIN\nf = S().run",
    "property": "class S:\n k = property(lambda s: GAIN)\ns = S()\nf = lambda x: x[:, 0] * s.k",
    "memoized": "k = functools.cache(lambda: GAIN)\nf = lambda x: x[:, 0] * k()",
    "vectorized": "g = np.vectorize(lambda a: a * GAIN)\nf = lambda x: g(x[:, 0])",
    "environment": "os.environ['K'] = 'GAIN'\nf = lambda x: x[:, 0] * float(os.environ['K'])",
    "environment, through a helper": (
        "os.environ['K'] = 'GAIN'\ndef setting(name): return float(os.environ[name])\n"
        "f = lambda x: x[:, 0] * setting('K')"
    ),
    "environment, by a prefix": (
        "os.environ['SIM_K'] = 'GAIN'\n"
        "f = lambda x, name='K': x[:, 0] * float(os.getenv(f'SIM_{name}'))"
    ),
    "evaluated": "K, LAW = GAIN, 'K * 1'\nf = lambda x: x[:, 0] * eval(LAW)",
    "order of a dictionary": (
        "D = dict(sorted({'a': 2, 'b': 3}.items(), reverse=GAIN > 2))\n"
        "f = lambda x: x[:, 0] * next(iter(D.values()))"
    ),
    "order of parameters": (
        "g = (lambda a, b: a) if GAIN == 2 else (lambda b, a: b)\n"
        "f = lambda x: x[:, 0] * g(a=2, b=3)"
    ),
    "beside a counter": (
        "class S:\n def __init__(s): s.k, s.n = GAIN, 0\n"
        " def __call__(s, x): s.n += 1; return x[:, 0] * s.k\nf = S()"
    ),
    "in a deck": "D = {'k': GAIN}\ndef f(x): D['x'] = x[0, 0]; return D['x'] * D['k']",
    "in a work array": "W = np.array([0.0, GAIN])\ndef f(x): W[0] = x[0, 0]; return W.prod()",
}


@pytest.mark.parametrize("source", CHANGES.values(), ids=CHANGES)
def test_a_change_of_code_or_values_is_simulated_anew_and_nothing_is_lost(source, monkeypatch):
    monkeypatch.setenv("K", "")
    monkeypatch.setenv("SIM_K", "")
    build(source.replace("GAIN", "2.0"))(X)
    with pytest.warns(RuntimeWarning, match="sim has changed"):
        assert build(source.replace("GAIN", "3.0"))(X) == pytest.approx(3 * X[:, 0])
    restored = build("# a comment\n\n" + source.replace("GAIN", "2.0"))
    assert restored(X) == pytest.approx(2 * X[:, 0])
    assert restored.calls == []


SHELL = "f = lambda x: x[:, 0] * float(subprocess.check_output({}))"
FILES = {
    "module": ("physics.py", "K = {}", "import physics\nf = lambda x: x[:, 0] * physics.K"),
    "late import": ("physics.py", "K = {}", "def f(x):\n from physics import K\n return x * K"),
    "data": ("k.txt", "{}", "f = lambda x: x[:, 0] * np.loadtxt('k.txt')"),
    "data read once": (
        "k.txt",
        "{}",
        "k = functools.cache(lambda: np.loadtxt('k.txt'))\nf = lambda x: x[:, 0] * k()",
    ),
    "script": ("run.sh", "echo {}", SHELL.format("['sh', 'run.sh']")),
    "shell line": ("run.sh", "echo {}", SHELL.format("'sh run.sh 2>>log', shell=True")),
    "what a script imports": (
        "physics.py",
        "print({})",
        "import sys\n" + SHELL.format("[sys.executable, '-SB', '-m', 'main']"),
    ),
    "after an equals sign": ("k", "{}", SHELL.format("['dd', 'if=k', 'status=none']")),
    "after cd": ("sub/run", "echo {}", SHELL.format("'cd sub && sh run', shell=True")),
    "what a script names": ("k.txt", "{}", SHELL.format("['sh', 'outer.sh']")),
    "module of a package": (
        "sub/solver.py",
        "print({})",
        "import sys\n" + SHELL.format("[sys.executable, '-SB', '-m', 'sub.solver']"),
    ),
    "imported by name": (
        "physics.py",
        "K = {}",
        "import importlib, physics\nf = lambda x: x * importlib.import_module('physics').K",
    ),
    "data read before the first run": (
        "sub/k.txt",
        "{}",
        "k = functools.cache(lambda: np.loadtxt(os.path.join('sub', 'k.txt')))\nk()\n"
        "f = lambda x: x[:, 0] * k()",
    ),
    "program": ("solve", "#!/bin/sh\necho {}", SHELL.format("['solve']")),
}


@pytest.mark.skipif(os.name == "nt", reason="uses sh")
@pytest.mark.parametrize(("name", "text", "source"), FILES.values(), ids=FILES)
def test_a_change_of_a_file_is_simulated_anew(name, text, source, monkeypatch):
    monkeypatch.setenv("PATH", str(Path.cwd()), prepend=os.pathsep)
    Path("main.py").write_text("import physics")
    Path("outer.sh").write_text("sh inner.sh")
    Path("inner.sh").write_text("cat k.txt")
    Path("sub").mkdir()
    Path("sub/__init__.py").touch()
    for gain, runs in ((2, 3), (3, 3), (2, 0)):
        Path(name).write_text(text.format(gain))
        Path(name).chmod(0o755)
        function = build(source)
        with warnings.catch_warnings(record=True, action="always") as told:
            assert function(X) == pytest.approx(gain * X[:, 0])
        assert (len(function.calls), len(told)) == (runs, gain == 3)


@pytest.mark.skipif(os.name == "nt", reason="uses sh")
def test_a_simulators_own_input_and_output_files_are_no_change():
    Path("run.sh").write_text('cat "$1" > "$2"; cp "$1" unnamed.txt; echo ran >> "$3"')
    source = (
        "def f(x):\n np.savetxt('in.txt', x)\n"
        " subprocess.run(['sh', 'run.sh', 'in.txt', 'out.txt', 'log.txt'])\n"
        " return np.loadtxt('out.txt') + np.loadtxt('unnamed.txt')"
    )
    for _ in range(2):
        assert build(source)(X) == pytest.approx(2 * X[:, 0])
    assert Path("log.txt").read_text().count("ran") == 3


@pytest.mark.parametrize(
    "gain",
    [
        "1 + os.path.exists('more/extra.txt')",
        "1 + len(os.listdir('more'))",
        "1 + len(glob.glob('more/*'))",
    ],
)
def test_a_file_that_arrives_is_a_change(gain):
    Path("more").mkdir()
    source = f"import glob\nf = lambda x: x[:, 0] * ({gain})"
    build(source)(X)
    Path("more/extra.txt").touch()
    with pytest.warns(RuntimeWarning, match="more"):
        assert build(source)(X) == pytest.approx(2 * X[:, 0])


def test_a_file_that_a_compiled_library_opens_counts_if_it_is_named():
    source = (
        "import sqlite3\ndef f(x):\n db = sqlite3.connect('steel.db')\n"
        " (k,) = db.execute('PRAGMA user_version').fetchone()\n db.close()\n return x * k"
    )
    for gain in 2, 3:
        with closing(sqlite3.connect("steel.db")) as db:
            db.execute(f"PRAGMA user_version = {gain}")
        with warnings.catch_warnings(action="ignore"):
            assert build(source)(X) == pytest.approx(gain * X[:, 0])


@pytest.mark.skipif(os.name == "nt", reason="uses sh")
def test_a_variable_that_a_script_reads_counts_and_one_of_the_machine_does_not(monkeypatch):
    Path("run.sh").write_text("echo $MESH; cd $TMPDIR")
    for mesh, folder, runs in ("2", ".", 3), ("2", "..", 0), ("3", ".", 3):
        monkeypatch.setenv("MESH", mesh)
        monkeypatch.setenv("TMPDIR", folder)
        function = build(SHELL.format("['sh', 'run.sh']"))
        with warnings.catch_warnings(action="ignore"):
            assert function(X) == pytest.approx(float(mesh) * X[:, 0])
        assert len(function.calls) == runs


def test_runs_from_a_table_that_was_loaded_before_its_edit_are_not_served_later():
    source = FILES["data read once"][2]
    Path("k.txt").write_text("2")
    (notebook := build(source))(X[:1])
    Path("k.txt").write_text("3")
    with warnings.catch_warnings(action="ignore"):
        assert notebook(X) == pytest.approx(2 * X[:, 0])
        assert build(source)(X) == pytest.approx(3 * X[:, 0])


@pytest.mark.skipif(os.name == "nt", reason="uses sh")
def test_a_run_during_which_its_table_was_edited_is_not_served():
    source = (
        "def f(x):\n k = np.loadtxt('k.txt')\n"
        " if x[0, 0] == 0.3 and k == 2: os.system('echo 3 | tee k.tx?')\n return x * k"
    )
    Path("k.txt").write_text("2")
    build(source)(X)
    with pytest.warns(RuntimeWarning, match="k.txt"):
        assert build(source)(X) == pytest.approx(3 * X[:, 0])


def test_files_that_are_named_but_are_no_inputs_cost_no_runs():
    source = (
        "import tempfile\n__file__ = os.path.abspath('study.py')\n"
        "inner = vlse.Function('inner', np.sin, [0], [1], cache='runs')\n"
        "def f(x):\n"
        " with tempfile.TemporaryDirectory() as folder:\n"
        "  np.savetxt(os.path.join(folder, 'in.txt'), x, header=__file__)\n"
        " if x[0, 0] == 0.2: np.savetxt('odd.log', x)\n"
        " return inner(x)"
    )
    for text, runs in ("one", 3), ("two", 0):
        for name in "study.py", "in.txt", "odd.log":
            Path(name).write_text(text)
        function = build(f"import pytest_vlse as vlse\n{source}")
        assert function(X) == pytest.approx(np.sin(X[:, 0]))
        assert len(function.calls) == runs


def test_a_declared_folder_and_the_box_count_too():
    Path("mesh").mkdir()
    source = "f = lambda x: x[:, 0]"
    build(source, depends_on="mesh")(X)
    with pytest.warns(RuntimeWarning, match=r"changed \(box\)"):
        build(source, upper=2, depends_on="mesh")(X)
    Path("mesh/fine.dat").write_text("1")
    with pytest.warns(RuntimeWarning, match="fine.dat"):
        build(source, upper=2, depends_on="mesh")(X)


def test_a_value_that_changes_between_calls_of_one_function_is_noticed():
    settings = {"gain": 2}
    function = vlse.Function("sim", lambda x: x * settings["gain"], [0], [1], cache="runs")
    function(X)
    settings["gain"] = 5
    with pytest.warns(RuntimeWarning, match="settings: gain"):
        assert function(X) == pytest.approx(5 * X[:, 0])


def test_runs_can_be_reused_after_a_harmless_change():
    build("f = lambda x: x[:, 0] * 7")([[0.9]])
    with pytest.warns(RuntimeWarning):
        build("f = lambda x: x[:, 0] * 2")(X)
    tidied = build("f = lambda x: x[:, 0] + x[:, 0]")
    assert tidied.reuse_cached_runs() == 3
    assert tidied([*X, [0.9]]) == pytest.approx([0.2, 0.4, 0.6, 1.8])
    assert tidied.calls == [0.9]


def test_a_moved_project_keeps_its_runs(tmp_path, monkeypatch):
    source = "K = os.path.abspath('k.txt')\nf = lambda x: x[:, 0] * np.loadtxt(K)"
    Path("old").mkdir()
    monkeypatch.chdir("old")
    Path("k.txt").write_text("2")
    build(source)(X)
    monkeypatch.chdir(tmp_path)
    monkeypatch.chdir(Path("old").rename("new"))
    moved = build(source)
    assert (moved(X).tolist(), moved.calls) == ([0.2, 0.4, 0.6], [])


def logged(x):
    with Path("log.txt").open("a") as log:
        print(*x[:, 0], file=log)
    time.sleep(0.02)
    return x[:, 0]


def test_callers_who_want_the_same_points_at_once_share_the_work():
    points, together = np.linspace(0, 1, 9), threading.Barrier(3)

    def ask(_):
        function = vlse.Function("sim", logged, [0], [1], cache="runs")
        together.wait()
        return function(points).tolist()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(ask, range(3))) == [points.tolist()] * 3
    assert sorted(np.loadtxt("log.txt")) == points.tolist()
    assert list(Path("runs/.locks").iterdir()) == []


def test_a_kill_loses_only_the_run_in_flight():
    source = (
        "def f(x):\n if x[0, 0] == 0.3 and os.path.exists('die'): os._exit(9)\n return x[:, 0]\n"
    )
    script = (
        f"import os, pytest_vlse as vlse\ncalls = []\n{source}"
        "def counted(x):\n    calls.extend(x[:, 0])\n    return f(x)\n"
        "vlse.Function('sim', counted, [0], [1], cache='runs')([0.1, 0.2, 0.3, 0.4])"
    )
    Path("die").touch()
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    Path("die").unlink()
    scope = {"__name__": "__main__"}
    exec(script, scope)
    assert sorted(scope["calls"]) == [0.3, 0.4]


def test_an_error_is_tried_again_but_a_nan_is_kept():
    source = (
        "def f(x):\n if x[0, 0] == 0.3 and os.path.exists('full'): raise OSError('full')\n"
        " return np.where(x == 0.1, np.nan, x)"
    )
    Path("full").touch()
    with pytest.raises(OSError, match="full"):
        build(source)(X)
    Path("full").unlink()
    with pytest.raises(vlse.InputError, match=r"x = \[0.1\].*drop_failed=True"):
        (again := build(source))(X)
    assert again.calls == [0.3]


def test_a_formula_gets_batches_of_the_size_asked_for():
    vlse.Function("sim", logged, [0], [1], cache="runs", batch=2)(X)
    assert Path("log.txt").read_text() == "0.1 0.2\n0.3\n"


def test_a_damaged_cache_is_named_and_left_alone():
    Path("runs").mkdir()
    Path("runs/sim.sqlite").write_text("something else" * 99)
    with pytest.raises(vlse.InputError, match=r"sim\.sqlite cannot be used"):
        build("f = lambda x: x")(X)
    assert Path("runs/sim.sqlite").read_text() == "something else" * 99


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"cache": True}, "must be a path"),
        ({"cache": ""}, "must be a path"),
        ({"cache": "runs", "batch": 0}, "whole number"),
        ({"cache": "runs", "depends_on": "nowhere"}, "does not exist"),
        ({"cache": "runs", "depends_on": "."}, "holds its cache"),
        ({"depends_on": "."}, "are for a cache"),
    ],
)
def test_bad_arguments_are_refused(keywords, message):
    with pytest.raises(vlse.InputError, match=message):
        vlse.Function("sim", logged, [0], [1], **keywords)
