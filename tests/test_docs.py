"""The commands and examples of the docs, run as they are written."""

import json
import re
import shlex
import shutil
from functools import partial
from pathlib import Path

import mlflow
import nbclient
import nbformat
import pytest

from cellpde.cli import main
from cellpde.config import Settings, Tracking
from cellpde.tracking.store import connect

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture
def project(one_well, fitted, quick, monkeypatch):
    """A folder with cells.csv and the runs of a fit, in which settings that no example names are the quick ones."""
    shutil.copy(one_well, "cells.csv")
    shutil.copytree(fitted / "mlruns", "mlruns")
    connect(Tracking())
    monkeypatch.setattr(Settings, "build", staticmethod(partial(Settings.build, quick)))
    yield
    mlflow.set_tracking_uri(None)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_commands_run_and_links_lead_somewhere(path, project):
    """Of the shell's commands, those other than cellpde's are run by test_project.py."""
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


@pytest.mark.slow
@pytest.mark.parametrize(("name", "shown"), [("tour", "G(u) = "), ("populations", "Lotka-Volterra")])
def test_the_notebooks_run(store, name, shown):
    notebook = nbclient.execute(nbformat.read(ROOT / f"examples/{name}.ipynb", 4))
    assert shown in json.dumps([cell.get("outputs") for cell in notebook.cells])
