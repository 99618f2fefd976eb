import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "pytest_vlse"
GROUND = {
    "errors",
    "kinds",
    "settings",
    "sizes",
    "methods",
    "arrays",
    "scores",
    "streams",
    "compiled",
    "__version__",
}
SUBJECT = {"functions", "designs", "emulators"}
MAY_IMPORT = {
    "tables": set(),
    "functions": {"tables"},
    "designs": set(),
    "emulators": set(),
    "results": set(),
    "study": {*SUBJECT, "results"},
    "analysis": {"results"},
    "report": {"results", "analysis"},
    "plugin": {*SUBJECT, "conclude", "results", "study", "analysis", "report"},
    "commands": {*SUBJECT, "tables", "conclude", "results", "study", "analysis", "report"},
}


def imports_of(folder):
    for path in (PACKAGE / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{path} has a relative import"
                yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_every_folder_has_its_place():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == MAY_IMPORT.keys()


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_folders_import_one_way(folder):
    names = list(imports_of(folder))
    inside = {name[1] for name in names if name[0] == "pytest_vlse"}
    assert inside <= {folder, *GROUND, *MAY_IMPORT[folder]}
    assert any(name[0] in ("pytest", "_pytest") for name in names) == (folder == "plugin")
