import importlib
import sys

import numba
import pytest

from pytest_vlse import compiled

HEADER = "from pytest_vlse.compiled import compiled\n"
INNER = "from toy.constants import STEP\n@compiled()\ndef step(x):\n    return x + STEP\n"
OUTER = "{}\n@compiled()\ndef twice(x):\n    return 2 * {}(x)\n"


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """A package whose kernel calls a kernel in a second file, which uses a constant in a third."""
    package = tmp_path / "toy"
    (package / "deep").mkdir(parents=True)
    for name, text in {
        "__init__.py": "",
        "constants.py": "STEP = 1\n",
        "unrelated.py": "",
        "inner.py": HEADER + INNER,
        "deep/__init__.py": "",
        "deep/outer.py": HEADER + OUTER.format("from toy.inner import step", "step"),
    }.items():
        (package / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    yield package
    forget_toy()


def forget_toy():
    for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
        del sys.modules[name]
    compiled._digest.cache_clear()
    compiled._imported_files.cache_clear()


def run_afresh():
    """What a new process would compute, and whether it would have to compile."""
    forget_toy()
    twice = importlib.import_module("toy.deep.outer").twice
    return twice(3), "compiled" if twice.stats.cache_misses else "cached"


def test_a_kernel_is_compiled_once(toy):
    assert run_afresh() == (8, "compiled")
    (toy / "unrelated.py").write_text("CHANGED = True\n")
    assert run_afresh() == (8, "cached")


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_cache_file_is_replaced(toy, suffix, kept):
    run_afresh()
    for path in toy.rglob(f"*.{suffix}"):
        content = path.read_bytes()
        path.write_bytes(content[: int(kept * len(content))])
    assert run_afresh() == (8, "compiled")
    assert run_afresh() == (8, "cached")


@pytest.mark.parametrize(
    ("statement", "callee"),
    [
        ("from toy.inner import step", "step"),
        ("from toy import inner", "inner.step"),
        ("import toy.inner", "toy.inner.step"),
        ("from ..inner import step", "step"),
        ("from .. import inner", "inner.step"),
    ],
)
def test_an_edit_to_an_imported_file_is_noticed(toy, statement, callee):
    (toy / "deep/outer.py").write_text(HEADER + OUTER.format(statement, callee))
    run_afresh()
    (toy / "constants.py").write_text("STEP = 2\n")
    assert run_afresh() == (10, "compiled")


def block_cache_folders(package):
    # A file in the folder's place stops even root, which permissions do not.
    for folder in (package, package / "deep"):
        (folder / "__pycache__").touch()


def test_a_kernel_runs_with_nowhere_to_cache_it(toy, monkeypatch):
    block_cache_folders(toy)
    monkeypatch.setattr(
        "numba.misc.appdirs.AppDirs.user_cache_dir", str(toy / "unrelated.py" / "cache")
    )
    assert run_afresh() == (8, "compiled")
    assert run_afresh() == (8, "compiled")


def test_a_read_only_install_caches_in_the_home_folder(toy, tmp_path, monkeypatch):
    block_cache_folders(toy)
    monkeypatch.setattr("numba.misc.appdirs.AppDirs.user_cache_dir", str(tmp_path / "home"))
    run_afresh()
    assert run_afresh() == (8, "cached")


def test_a_kernel_runs_when_the_disk_is_full(toy, monkeypatch):
    def refuse(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile._open_for_write", refuse)
    assert run_afresh() == (8, "compiled")
    assert not list(toy.rglob("*.nbi"))
