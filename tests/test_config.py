import pytest

from cellpde import CellpdeError
from cellpde.config import Settings, parse_overrides, read_settings, write_settings


def test_later_layers_win_and_all_win_over_the_preset():
    settings = Settings.build({"preset": "paper", "trainer": {"splits": 2}}, parse_overrides(["trainer.patience=7"]))
    assert (settings.trainer.splits, settings.trainer.patience, settings.trainer.batch_size) == (2, 7, 38)


@pytest.mark.parametrize(
    ("word", "message"),
    [("trainer.patiense=3", "did you mean trainer.patience"), ("seed=x", "seed='x'"), ("seed", "key=value")],
)
def test_a_bad_setting_is_named(word, message):
    with pytest.raises(CellpdeError, match=message):
        Settings.build(parse_overrides([word]))


def test_stored_settings_read_back_and_hold_no_password(tmp_path):
    settings = Settings.build({"preset": "paper", "field": "3x4", "tracking.uri": "http://me:secret@server"})
    write_settings(settings.of_method(), path := tmp_path / "settings.yaml")
    assert "secret" not in path.read_text()
    assert Settings.build(read_settings(path)).of_method() == settings.of_method()
