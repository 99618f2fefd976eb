"""python -m tools.reference [FOLDER]"""

import sys
from pathlib import Path

from tools.reference import command_line, python_api

NOTICE = "<!-- Written by `make reference`. Edit the docstring or declaration, and rerun it. -->"
PAGES = {
    "reference-marker.md": python_api.marker,
    "reference-studies.md": python_api.studies,
    "reference-functions.md": python_api.functions,
    "reference-emulators.md": python_api.emulators,
    "reference-designs.md": python_api.designs,
    "reference-pytest.md": command_line.pytest_options,
    "reference-commands.md": command_line.commands,
}

folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[2] / "docs"
for name, blocks in PAGES.items():
    text = "\n\n".join([NOTICE, *filter(None, blocks())])
    (folder / name).write_text(f"{text}\n", encoding="utf-8", newline="\n")
