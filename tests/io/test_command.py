"""The command line around the readers."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from cellpde.cli import main

DOSES = str(Path(__file__).parent / "cases/doses.csv")


def test_json_carries_the_notes_and_columns_add_up(capsys):
    assert main(["inspect", DOSES, "--json", "--columns", "dose=", "--columns", "replicate="]) == 0
    (well,) = json.loads(capsys.readouterr().out)["replicates"]
    assert well["cells"] == [20, 24, 28]
    assert any("inferred" in note for note in well["notes"])


def test_a_picture_is_replaced_only_when_asked(capsys):
    Path("seen.png").write_text("mine")
    assert main(["inspect", DOSES, "--picture", "seen.png"]) == 2
    assert ("--overwrite" in capsys.readouterr().err, Path("seen.png").read_text()) == (True, "mine")
    assert main(["inspect", DOSES, "--picture", "seen.png", "--overwrite"]) == 0
    assert Path("seen.png").read_bytes().startswith(b"\x89PNG")


def test_help_on_a_windows_code_page():
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert b"G(u)u" in subprocess.check_output([sys.executable, "-m", "cellpde", "--help"], env=environment)


def test_lack_of_memory_gets_one_line(monkeypatch, capsys):
    monkeypatch.setattr("pyarrow.csv.read_csv", lambda *_: bytearray(2**62))
    assert main(["inspect", DOSES]) == 2
    assert [line[:26] for line in capsys.readouterr().err.splitlines()] == ["cellpde: not enough memory"]


@pytest.mark.parametrize("module", ["cellpde.cli.fitting", "pydantic"])
def test_ctrl_c_during_the_imports_gets_one_line(module):
    code = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda event, about: event == "exec" and {module.replace(".", os.sep)!r} in about[0].co_filename
                 and signal.raise_signal(signal.SIGINT))
from cellpde.cli import main
sys.exit(main(["inspect", {DOSES!r}]))
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, [line[:16] for line in done.stderr.splitlines()]) == (
        128 + signal.SIGINT,
        ["cellpde: stopped"],
    )
