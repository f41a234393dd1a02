"""The commands and examples of the docs, run as they are written."""

import json
import re
import shlex
import shutil
from pathlib import Path

import nbclient
import nbformat
import pytest

from cellpde.cli import main
from cellpde.config import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_commands_run_and_links_lead_somewhere(path):
    """Of the shell's commands, those other than cellpde's are run by test_project.py."""
    main(["simulate", "--out", "cells.csv", "--wells", "1", "--frames", "5", "--hours", "16", "--size", "0.8", "0.6"])
    text = path.read_text("utf-8")
    for language, block in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(block, {})
        for line in re.findall(r"^cellpde (.*)", block, re.MULTILINE):
            assert main(shlex.split(line, comments=True)) == 0, line
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (path.parent / target).exists(), target


def test_every_setting_is_documented():
    text = "".join(path.read_text("utf-8") for path in PAGES)
    names = (f"--{key[5:].replace('_', '-')}" if key.startswith("data.") else key for key in Settings().flat())
    assert [name for name in names if name not in text] == []


def test_the_notebook_runs():
    shutil.copy(ROOT / "examples/tour.ipynb", "tour.ipynb")
    notebook = nbclient.execute(nbformat.read("tour.ipynb", 4))
    assert "G(u) = " in json.dumps([cell.get("outputs") for cell in notebook.cells])
