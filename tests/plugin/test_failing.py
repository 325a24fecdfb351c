from typer.testing import CliRunner

from plugin.cli import app


def test_a_file_that_cannot_be_used_is_named_by_its_whole_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    (tmp_path / "scoutmark.toml").write_text('data_dir = "file/data"')
    ran = CliRunner().invoke(app, ["serve", "--config", "scoutmark.toml"])
    assert (ran.exit_code, ran.output) == (1, f"Cannot use {tmp_path}/file/data: Not a directory.\n")
