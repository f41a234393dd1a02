"""The repository as a user meets it: make, DVC and the wheel."""

import ast
import os
import re
import shutil
import subprocess
import sys
import zipfile
from functools import cache
from pathlib import Path

import pandas as pd
import pytest
import yaml

from cellpde.cli import main
from cellpde.config import Tracking
from cellpde.tracking.store import connect

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
DOCUMENTED = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/project.md").read_text("utf-8"), re.DOTALL)
AUTHOR = {f"GIT_{role}_{part}": "someone@example.org" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}


def shell(script, programs=BIN):
    path = [str(programs), *(folder for folder in os.environ["PATH"].split(":") if folder != str(BIN))]
    environment = os.environ | AUTHOR | {"PATH": ":".join(path), "MAKEFLAGS": ""}
    done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True, env=environment, timeout=240)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def clone(monkeypatch):
    """A copy of the project with its example, and an environment that stands for this one."""
    shutil.copytree(ROOT, "clone", ignore=lambda folder, names: ignored(Path(folder), names))
    monkeypatch.chdir("clone")
    shell("git init -q && git add -A && git add -f .dvc/example && git commit -qm start")
    shell(f"mkdir .venv && ln -s '{BIN}' .venv/bin && touch .venv/pyvenv.cfg .venv/installed")


def ignored(folder, names):
    kept = {ROOT: {"src", "conf", ".dvc", ".gitignore", ".dvcignore", "Makefile", "data.dvc", "dvc.yaml"}}
    kept[ROOT] |= {".python-version", "pyproject.toml", "requirements.lock", "README.md", "LICENSE"}
    kept[ROOT / ".dvc"] = {"config", "example", ".gitignore"}
    return [name for name in names if name not in kept.get(folder, names) or name == "__pycache__"]


def change(section, **settings):
    params = yaml.safe_load(Path("conf/params.yaml").read_text("utf-8"))
    params[section] |= settings
    Path("conf/params.yaml").write_text(yaml.safe_dump(params))


@pytest.fixture
def printed(clone, store, one_well):
    """By the commands of docs/project.md that lead from the example to a fit of one's own data."""
    shell("make data")
    assert not pd.read_csv("data/simulated.csv").duplicated().any()
    shutil.copy(one_well, "../cells.csv")
    change("trainer", splits=2, patience=2)
    change("symbolic", searches=1, iterations=2)
    return shell("".join(block for block in DOCUMENTED if "dvc exp" not in block))


def test_from_the_example_to_ones_own_data_as_the_docs_say(printed):
    assert "results/report/report.html" in printed and "validation_loss" in printed
    assert Path("dvc_plots/index.html").exists()

    assert "up to date" in shell("make train")
    assert os.listdir("data") == ["cells.csv"]
    shell("dvc push --remote example")
    assert ".dvc/example" not in shell("git add -A && git status --short")


@pytest.mark.slow
def test_experiments_run_in_place_aside_and_queued_as_the_docs_say(printed):
    in_place, elsewhere = next(block for block in DOCUMENTED if "dvc exp" in block).split("\n", 1)
    assert re.findall(r"Running stage '(\w+)'", shell(f"{in_place} symbolic")) == ["symbolic"]
    assert "symbolic.max_size" in shell("dvc params diff")
    shell(f"mkdir ../bin && ln -s '{BIN}/dvc' ../bin")  # so that the stages must find cellpde themselves
    shell(elsewhere, Path("../bin").resolve())
    client, experiment = connect(Tracking())
    runs = client.search_runs([experiment], "tags.level = 'experiment' and status = 'FINISHED'")
    sizes = {run.data.tags.get("dvc_experiment"): run.data.params["symbolic.max_size"] for run in runs}
    assert sizes == {None: "10", "aside": "9", "queued": "12"}
    assert all(client.list_artifacts(run.info.run_id) for run in runs)


def test_the_train_stage_refuses_an_absent_engine(clone, one_well, capsys):
    Path("data").mkdir()
    shutil.copy(one_well, "data")
    change("symbolic", engine="pysr", python="nowhere")
    assert [main(["stage", stage]) for stage in ("bin", "train")] == [0, 2]
    assert "no such interpreter" in capsys.readouterr().err and not Path("results/trained").exists()


@cache
def syntax(module):
    path = ROOT / "src" / module.replace(".", "/")
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    return (path, ast.parse(path.read_text("utf-8"))) if path.exists() else None


def imports(tree):
    """The module and the name that each imported name stands for."""
    found = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found |= {alias.asname or alias.name: (alias.name, None) for alias in node.names}
        for alias in node.names if isinstance(node, ast.ImportFrom) else ():
            whole = f"{node.module}.{alias.name}"
            found[alias.asname or alias.name] = (whole, None) if syntax(whole) else (node.module, alias.name)
    return {name: source for name, source in found.items() if source[0].startswith("cellpde")}


def uses(module, name):
    """All of a module's imports; but in `workflow`, which serves every stage, only what `name` itself mentions."""
    tree = syntax(module)[1]
    if module in ("cellpde", "cellpde.workflow.preflight"):  # the one is imported lazily, and the other only refuses
        return
    own = [node for node in tree.body if getattr(node, "name", None) == name]
    if not (name and own and module.startswith("cellpde.workflow")):
        yield from imports(tree).values()
        return
    known = {node.name: (module, node.name) for node in tree.body if hasattr(node, "name")} | imports(tree)
    yield from imports(own[0]).values()
    nodes = list(ast.walk(own[0]))
    parts = {id(node.value): node.attr for node in nodes if isinstance(node, ast.Attribute)}
    for node in nodes:
        if isinstance(node, ast.Name) and node.id in known:
            yield known[node.id][0], known[node.id][1] or parts.get(id(node))


@pytest.mark.parametrize("stage", ["bin", "train", "symbolic", "evaluate", "report"])
def test_a_stage_depends_on_all_the_code_that_it_uses(stage):
    seen, new = set(), {("cellpde.workflow.stages", f"_{stage}"), ("cellpde.config", None), ("cellpde", None)}
    while new:
        seen |= new
        new = {used for item in new for used in uses(*item)} - seen
    files = {syntax(module)[0] for module, _ in seen} | {ROOT / "src/cellpde/cli", ROOT / "src/cellpde/presets"}
    deps = [ROOT / dep for dep in yaml.safe_load((ROOT / "dvc.yaml").read_text("utf-8"))["stages"][stage]["deps"]]
    assert sorted(str(file) for file in files if not any(map(file.is_relative_to, deps))) == []
    assert (ROOT / "src/cellpde/binn/networks.py" in files) == (stage == "train") or stage == "report"


def test_make_lock_keeps_the_platform_markers(clone):
    before = Path("requirements.lock").read_text().splitlines()
    shell("make lock")
    after = Path("requirements.lock").read_text().splitlines()
    assert [line for line in after if ";" in line or "pyoperon" in line] == [line for line in before if ";" in line]
    assert f"pytest=={pytest.__version__}" in after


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
