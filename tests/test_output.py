from pathlib import Path

import pytest

from cellpde import CellpdeError
from cellpde.output import staged

OUT = Path("out")


def write(text, overwrite=False):
    with staged(OUT, "result.json", overwrite) as staging:
        (staging.new / "result.json").write_text(text)
        (staging.new / f"{text}.txt").touch()


def test_nothing_appears_if_the_run_fails():
    with pytest.raises(ZeroDivisionError), staged(OUT, "result.json", False) as staging:
        (staging.new / "result.json").write_text(str(1 / 0))
    assert list(Path().iterdir()) == []


def test_an_earlier_result_is_replaced_only_when_asked_and_the_users_files_stay():
    write("first")
    (OUT / "notes.md").write_text("mine")
    with pytest.raises(CellpdeError, match="--overwrite"):
        write("second")
    write("second", True)
    assert sorted(path.name for path in OUT.glob("[!.]*")) == ["notes.md", "result.json", "second.txt"]


def test_a_foreign_folder_is_never_replaced():
    OUT.mkdir()
    (OUT / "result.json").write_text("someone else's")
    with pytest.raises(CellpdeError, match="something other"):
        write("ours", True)
    assert (OUT / "result.json").read_text() == "someone else's"


def test_a_replacement_cut_short_is_undone():
    write("first")
    Path(".out.partial").mkdir()
    OUT.rename(".out.partial/old")
    with pytest.raises(CellpdeError, match="earlier result"):
        write("second")
    assert (OUT / "result.json").read_text() == "first"


def test_two_runs_do_not_share_a_folder():
    with staged(OUT, "result.json", False), pytest.raises(CellpdeError, match="another run"):
        write("second")
