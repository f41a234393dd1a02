import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from cellpde.cli import main


def test_help_imports_nothing_heavy():
    code = "import sys, cellpde.cli as cli; cli.parser(); print({'numpy', 'pydantic', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_inspect_counts_the_cells_and_draws_them(plate, capsys):
    assert main(["inspect", str(plate), "--json", "--picture", "seen.png"]) == 0
    found = {well["name"]: sum(well["cells"]) for well in json.loads(capsys.readouterr().out)["replicates"]}
    assert found == pd.read_csv(plate)["replicate"].value_counts().to_dict()
    assert not pd.read_csv(plate).duplicated().any()
    assert Path("seen.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fit missing.csv --out out", "missing.csv: there is no such file"),
        ("fit {plate} --out out trainer.patiense=1", "did you mean trainer.patience"),
        ("fit {plate} --out out --lenght-unit um", "unknown option --lenght-unit"),
        ("fit {plate} --out out control=placebo", "no such condition"),
        ("fit {plate} --out out symbolic.engine=pysr symbolic.python=nowhere", "no such interpreter"),
        ("fit {plate} --out out symbolic.engine=pysr symbolic.max_size=6", "pysr needs 7 or more"),
        ("sweep {plate} --out out symbolic.engine=pysr symbolic.python=nowhere", "no such interpreter"),
        ("sweep {plate} --out out symbolic.python=nowhere study.space={engines}", "no such"),
        ("sweep {plate} --out out control=placebo", "no such condition"),
        ("fit {plate} --out .", "cannot be replaced"),
        ("fit {plate} --out {fitted}/out", "--overwrite"),
        ("predict {plate}", "not a cellpde result"),
        ("predict {fitted}/out --frame 6", "frames 0 to 5"),
        ("predict {fitted}/out --replicate nobody", "no replicate 'nobody'"),
        ("predict {fitted}/out --hours nan", "hours must be"),
        ("simulate --out {plate}", "--overwrite"),
        ("simulate --out new.csv --noise loud", "choose from living"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(words, message, plate, fitted, capsys):
    names = {"plate": plate, "fitted": fitted, "engines": "{symbolic.engine: [operon, pysr]}"}
    assert main([word.format(**names) for word in words.split()]) == 2
    assert message in capsys.readouterr().err
    assert list(Path().iterdir()) == []


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_gets_one_line(fitted, capsys):
    Path("counts.csv").symlink_to("/dev/full")
    assert main(["predict", str(fitted / "out"), "--replicate", "_b", "--out", "counts.csv", "--overwrite"]) == 2
    assert [line[:25] for line in capsys.readouterr().err.splitlines()] == ["cellpde: the disk is full"]


def test_predict_starts_from_other_data(fitted, plate):
    words = ["predict", str(fitted / "out"), "--replicate", "_b", "--start", str(plate), "--frame", "0"]
    assert main([*words, "--out", "counts.csv"]) == 0
    first = pd.read_csv("counts.csv").query("t == 0")["cells"]
    assert first.sum() == pytest.approx((pd.read_csv(plate)["t (h)"] == 0).sum())


@pytest.mark.parametrize("noise", ["living", "grid"])
def test_the_truth_belongs_to_the_simulated_file_alone(noise):
    from cellpde.config import Data
    from cellpde.io.read import read_wells

    main(["simulate", "--out", "cells.csv", "--wells", "1", "--frames", "3", "--hours", "4", "--noise", noise])
    assert read_wells("cells.csv", Data())[0].truth[2, 0] == 1.4
    Path("cells.csv").write_text(Path("cells.csv").read_text() + "\n")
    assert read_wells("cells.csv", Data())[0].truth is None
