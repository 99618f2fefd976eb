"""What the watcher counts as a run's code."""

import importlib
import os
import subprocess
import sys
from importlib import metadata

import pytest

from pytest_vlse.results.code import CodeWatcher, changed_since


@pytest.fixture
def root(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    yield tmp_path / "project"
    for name in ("outsider", "outsider.core"):
        sys.modules.pop(name, None)


def put(path, text="", *, age=60):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    os.utime(path, (path.stat().st_mtime - age,) * 2)


def watched(root, action):
    with CodeWatcher(root) as watcher:
        watcher.news()
        action()
        return {name: {digest} for name, digest in watcher.news().items()}


def test_libraries_are_known_by_version_and_told_once(root):
    with CodeWatcher(root) as watcher:
        code = watcher.news()
        assert watcher.news() == {}
    assert code["sklearn (library)"] == metadata.version("scikit-learn")
    assert "pytest (library)" not in code
    assert changed_since({"sklearn (library)": {"0.1"}}, root) == ["sklearn (library)"]


@pytest.mark.parametrize("folder", ["editable", "site-packages"])
def test_a_package_installed_from_source_is_known_by_its_files(root, monkeypatch, folder):
    home = root.parent / folder
    put(home / "outsider/__init__.py")
    put(home / "outsider/core.py", "A = 1")
    put(home / "outsider-1.dist-info/METADATA", "Name: outsider\nVersion: 1\n")
    put(home / "outsider-1.dist-info/RECORD", "outsider/core.py,,\n")
    put(home / "outsider-1.dist-info/direct_url.json", "{}")
    monkeypatch.syspath_prepend(home)
    code = watched(root, lambda: importlib.import_module("outsider.core"))
    del sys.modules["outsider"]
    assert changed_since(code, root) == []
    put(home / "outsider/core.py", "A = 2")
    assert changed_since(code, root) == ["outsider/core.py (imported)"]


def test_a_module_edited_just_after_its_import_matches_nothing(root, monkeypatch):
    put(root / "outsider.py", "A = 1")
    monkeypatch.syspath_prepend(root)

    def import_then_edit():
        importlib.import_module("outsider")
        edit = "import time; time.sleep(0.02); open('outsider' + '.py', 'w').write('A = 2')"
        subprocess.run([sys.executable, "-c", edit], check=True)

    assert changed_since(watched(root, import_then_edit), root) == ["outsider.py"]


def test_a_simulators_script_counts_and_its_input_and_output_do_not(root):
    put(root / "sim.py", "open('out.txt', 'w').write(open('in.txt').read())")
    put(root / "out.txt", "left from the last run")

    def simulate():
        (root / "in.txt").write_text("1")
        subprocess.run([sys.executable, "sim.py", "in.txt", "out.txt"], check=True)
        (root / "out.txt").read_text()

    code = watched(root, simulate)
    for name in ("sim.py", "in.txt", "out.txt"):
        put(root / name, "other")
    assert changed_since(code, root) == ["sim.py"]


def test_machine_code_is_compared_only_where_it_was_built(root):
    put(root / "fit.so", "\x7fELF one")
    code = watched(root, (root / "fit.so").read_bytes)
    put(root / "fit.so", "\x7fELF two")
    assert [name.partition(" on ")[0] for name in changed_since(code, root)] == ["fit.so (built"]
    assert changed_since(code, root, elsewhere=True) == []
