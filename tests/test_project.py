"""The repository as a user meets it: make, DVC and the wheel."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml

from cellpde.cli import main

ROOT = Path(__file__).parents[1]
AUTHOR = {f"GIT_{role}_{part}": "someone@example.org" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}


def shell(script):
    environment = os.environ | AUTHOR | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "MAKEFLAGS": ""}
    done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def clone(monkeypatch):
    """A copy of the project with its example, and an environment that stands for this one."""
    shutil.copytree(ROOT, "clone", ignore=lambda folder, names: ignored(Path(folder), names))
    monkeypatch.chdir("clone")
    shell("git init -q && git add -A && git add -f .dvc/example && git commit -qm start")
    shell(f"mkdir .venv && ln -s '{Path(sys.executable).parent}' .venv/bin && touch .venv/installed")


def ignored(folder, names):
    kept = {ROOT: {"src", "conf", ".dvc", ".gitignore", ".dvcignore", "Makefile", "data.dvc", "dvc.yaml"}}
    kept[ROOT] |= {"pyproject.toml", "requirements.lock", "README.md", "LICENSE"}
    kept[ROOT / ".dvc"] = {"config", "example", ".gitignore"}
    return [name for name in names if name not in kept.get(folder, names) or name == "__pycache__"]


def change(section, **settings):
    params = yaml.safe_load(Path("conf/params.yaml").read_text("utf-8"))
    params[section] |= settings
    Path("conf/params.yaml").write_text(yaml.safe_dump(params))


def test_from_the_example_to_ones_own_data_as_the_docs_say(clone):
    shell("make data")
    assert Path("data/simulated.csv").exists()
    main(
        ["simulate", "--out", "../cells.csv", "--wells", "1", "--frames", "4", "--hours", "12", "--size", "0.7", "0.5"]
    )
    change("trainer", splits=2)
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/project.md").read_text("utf-8"), re.DOTALL)
    printed = shell("".join(blocks))
    assert "results/report/report.html" in printed and "validation_loss" in printed
    assert Path("dvc_plots/index.html").exists() and Path("mlruns/mlflow.db").exists()

    assert "up to date" in shell("make train")
    assert os.listdir("data") == ["cells.csv"]
    shell("dvc push --remote example")
    assert ".dvc/example" not in shell("git add -A && git status --short")

    change("symbolic", max_size=8)
    assert "symbolic.max_size" in shell("dvc params diff")
    assert re.findall(r"Running stage '(\w+)'", shell("dvc repro symbolic")) == ["symbolic"]


def test_make_paper_fetches_a_pinned_commit_unless_a_folder_is_named(clone):
    shell("git init -q ../authors && mkdir -p ../authors/main/data/split_csvs")
    Path("../authors/main/data/split_csvs/a.csv").write_text("1,2\n")
    commit = shell("cd ../authors && git add -A && git commit -qm data && git rev-parse HEAD").strip()
    assert "git " in shell("make -n paper") and "git " not in shell("make -n paper PC9=somewhere")
    shell(f"make results/pc9 PC9_REPOSITORY={Path('../authors').resolve()} PC9_COMMIT={commit}")
    assert Path("results/pc9/main/data/split_csvs/a.csv").read_text() == "1,2\n"


def test_the_wheel_holds_the_presets_and_the_templates(clone):
    shell("python -m build --wheel --no-isolation")
    [wheel] = Path("dist").iterdir()
    names = {"cellpde/presets/paper.yaml", "cellpde/report/templates/report.html", "cellpde/io/read.py"}
    assert names <= set(zipfile.ZipFile(wheel).namelist())
