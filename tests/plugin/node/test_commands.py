import json

import pytest
from pydicom import uid
from typer.testing import CliRunner

from plugin.cli import app
from plugin.config import load_config
from plugin.node.node import Node
from tests.integration.harness import Site, audit_lines, destination_text, images, peer
from tests.integration.peers import scripted_scp, silent_port


@pytest.fixture
def call(tmp_path, monkeypatch):
    monkeypatch.setattr("plugin.node.serving.silence_libraries", lambda: None)  # it is for a whole process

    def call(*arguments, text=None):
        if text is not None:
            (tmp_path / "scoutmark.toml").write_text(f'data_dir = "data"\n{text}')
        done = CliRunner().invoke(
            app, [*arguments, "--config", str(tmp_path / "scoutmark.toml")], catch_exceptions=False
        )
        return done.exit_code, done.output

    return call


def test_check_echoes_each_destination(call, tmp_path):
    with (
        scripted_scp(classes=[uid.ComprehensiveSRStorage]) as (old, _),
        scripted_scp() as (new, _),
        silent_port(listening=False) as down,
    ):
        assert call("check", text=destination_text(new))[0] == 0
        code, output = call("check", text=destination_text(old, "OLD") + destination_text(down, "DOWN"))
    assert code == 1
    assert [line.split("): ")[1] for line in output.splitlines()[-2:]] == [
        "answers; accepts no pictures; gets the simpler report",
        "FAILED: no connection",
    ]
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("[listen]\nport = -1", "listen.port"),
        ('[web.tls]\ncertificate = "scoutmark.toml"\nkey = "scoutmark.toml"', "web.tls.certificate"),
        (destination_text(1) + 'tls = { ca = "scoutmark.toml" }', "destinations[1].tls.ca"),
    ],
)
def test_check_names_the_key_at_fault(call, text, key):
    code, output = call("check", text=text)
    assert code == 2
    assert key in output


def test_a_port_in_use_is_named_and_leaves_the_folder_free(call, tmp_path):
    with silent_port() as port:
        call("check", text=f"[listen]\nport = {port}")
        with pytest.raises(OSError, match=f"cannot use 127.0.0.1 port {port}: Address already in use"):
            Node(load_config(tmp_path / "scoutmark.toml")).start()
    assert call("status")[1].startswith("The node is not running.")


@pytest.mark.filterwarnings("ignore:Found unknown escape")
def test_status_retry_and_discard_show_and_mend_the_queues(call, tmp_path):
    refusing = {"a", "b"}
    with (
        scripted_scp(lambda dataset: 0xA900 * (dataset.SeriesDescription in refusing)) as (port, _),
        Site(tmp_path, destinations=[peer(port)]) as site,
    ):
        for wish in ("a", "b", "\x1b[2J crash"):
            site.send(images(1, SeriesDescription=f"localizer {wish}"))
            site.settle()
        _, output = call("status", text=destination_text(port))
        assert "The node is running. Scans: 1 failed, 2 located. Series waiting: 0." in output
        assert "scan 1, 2 for PACS: status A900" in output
        assert "crashed its process" in output
        assert "\x1b" not in output

        assert (
            call("discard")[0]
            == call("discard", "--destination", "TYPO")[0]
            == call("retry", "--scan", "9")[0]
            == 2
        )
        refusing.clear()
        assert (
            call("retry", "--scan", "1")[1] == "Objects to be sent again: 2. Scans to be analysed again: 0.\n"
        )
        site.settle(0)
        assert (
            call("discard", "--destination", "PACS")[1]
            == "Objects discarded: 2. Failed scans discarded: 0.\n"
        )
        assert call("discard", "--all")[1] == "Objects discarded: 0. Failed scans discarded: 1.\n"
    report = json.loads(call("status", "--json")[1])
    assert [(scan["state"], scan["delivery"]) for scan in report["recent"]] == [
        ("discarded", "none"),
        ("located", "discarded"),
        ("located", "delivered"),
    ]
    assert [line["why"] for line in audit_lines(site.data, "deletion")] == ["discarded"] * 2


def test_status_makes_no_data_folder(call, tmp_path):
    assert call("status", text="")[0] == 1
    assert not (tmp_path / "data").exists()
