"""Nothing acknowledged is lost: kills, signals, crashes, full disks, second nodes and newer formats."""

import os
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from pynetdicom.dsutils import encode

from plugin.config import load_config
from plugin.node.folder import DataFolderError
from plugin.node.records import Records
from tests.integration.harness import (
    Served,
    Site,
    destination_text,
    evidence,
    images,
    reports,
    scoutmark_command,
    site_with_pacs,
    uids,
)
from tests.integration.peers import RawSender, fragment, scripted_scp, silent_port, store_command
from tests.integration.tools import wait_until
from tests.plugin.node.stand_ins import broken_analyser


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0] == "Z"
    except OSError:
        return True


def test_an_image_and_its_name_are_synced_before_success(tmp_path, monkeypatch):
    synced, fsync = [], os.fsync
    with Site(tmp_path) as site, RawSender(site.port) as sender:
        monkeypatch.setattr(
            os, "fsync", lambda fd: synced.append(Path(f"/proc/self/fd/{fd}").resolve()) or fsync(fd)
        )
        assert sender.store(images(1)[0]).Status == 0
        assert synced == [*site.spooled(), site.data / "spool"]
        assert site.records.scan_counts() == {"waiting": 1}
        assert site.node._spool.database.rows("PRAGMA synchronous")[0][0] == 2


def test_kills_while_receiving_and_while_sending_lose_and_double_nothing(tmp_path):
    series, kills = images(PatientName="Secret^Name", PatientID="SECRET-ID"), []

    def kill_on_the_first_report(dataset):
        if dataset.Modality == "SR" and not kills:
            kills.append(node.process.kill())
        return 0

    with scripted_scp(kill_on_the_first_report) as (port, offered):
        node = Served(tmp_path, destination_text(port))
        with node, RawSender(node.port) as sender:
            assert {sender.store(image).Status for image in series} == {0}
            sender.send(fragment(store_command(), command=True) + 3 * fragment(bytes(500_000), last=False))
            wait_until(lambda: len(list(node.data.glob("spool/*.*"))) == 7, "half an image")
            children = wait_until(node.children, "a worker")
            node.process.kill()
        wait_until(lambda: all(map(has_ended, children)), "the worker to follow")
        with node:
            wait_until(lambda: node.process.poll() is not None, "the second kill")
        with node, closing(Records(load_config(node.config))) as records:
            wait_until(lambda: records.scan(1).delivery == "delivered", "delivery")
    first, again = reports(offered)
    assert first.SOPInstanceUID == again.SOPInstanceUID
    assert evidence(again) == uids(series)
    assert len(list(node.data.glob("spool/*.*"))) == 6
    for path in (node.log, *node.data.glob("audit/*"), *node.data.glob("scoutmark.db*")):
        assert b"secret" not in path.read_bytes().lower()
    assert {path for path in (node.data, *node.data.rglob("*")) if path.stat().st_mode & 0o077} == set()


def test_sigterm_lets_an_image_in_transit_finish_and_leaves_no_process(tmp_path):
    with silent_port(listening=False) as port, Served(tmp_path, destination_text(port)) as node:
        second = subprocess.run(scoutmark_command("serve", "-c", node.config), capture_output=True, text=True)
        assert (second.returncode, second.stderr) == (1, f"Another node is already running on {node.data}.\n")
        data = encode(images(1, size=1024)[0], False, True)
        with RawSender(node.port) as sender, RawSender(node.port) as idle:
            sender.send(fragment(store_command(), command=True))
            sender.send(fragment(data[:600_000], last=False) + fragment(data[600_000:1_200_000], last=False))
            wait_until(lambda: list(node.data.glob("spool/*.*")), "half an image")
            children = node.children()
            node.process.send_signal(signal.SIGTERM)
            assert idle.read()[:1] == b"\7"
            sender.send(fragment(data[1_200_000:]))
            assert sender.response().Status == 0
        assert node.process.wait(60) == 0
    wait_until(lambda: all(map(has_ended, children)), "the worker to end")
    assert len(list(node.data.glob("spool/*.*"))) == 1
    assert "Traceback" not in node.log.read_text()


def test_a_scan_that_crashes_or_hangs_is_set_aside_and_the_rest_go_on(tmp_path):
    with site_with_pacs(tmp_path, analysis={"timeout_s": 3.0}) as site:
        crash, hang, good = (
            images(SeriesDescription=f"localizer {wish}") for wish in ("crash", "hang", "good")
        )
        site.send(crash + hang + good)
        site.settle()
        assert [
            (scan.state, scan.reason) for each in (crash, hang, good) for scan in site.scans_of(each)
        ] == [
            ("failed", "The analysis crashed its process twice (Killed)."),
            ("failed", "The analysis took longer than 3 s."),
            ("located", None),
        ]
        site.pass_time(40 * 86400)
        wait_until(lambda: len(site.spooled()) == 12, "only the good scan to expire")
        (site.data / "mended").touch()
        site.send(crash[:1])
        assert site.records.retry(scan_id=site.scans_of(hang)[0].id) == (0, 1)
        site.settle()
        assert [len(site.received(each)) for each in (crash, hang)] == [2, 2]


def test_stopping_during_an_analysis_does_not_blame_the_scan(tmp_path, monkeypatch):
    monkeypatch.setattr("plugin.node.node.FINISH_S", 0.1)
    with Site(tmp_path) as site:
        site.send(images(SeriesDescription="localizer hang"))
        site.pass_time(3)
        wait_until((site.data / "jobs").exists, "the analysis")
    (site.data / "mended").touch()
    with site:
        site.settle()
        assert site.records.scan(1).state == "located"


def test_a_nearly_full_disk_gets_a700_and_an_analysis_waits_for_room(tmp_path, monkeypatch):
    series, real = images(SeriesDescription="localizer full"), shutil.disk_usage(tmp_path)
    with Site(tmp_path) as site, RawSender(site.port) as sender:
        with monkeypatch.context() as patch:
            patch.setattr(shutil, "disk_usage", lambda _: real._replace(total=10**11, free=9 * 10**8))
            answer = sender.store(series[0])
            assert (answer.Status, answer.ErrorComment, site.spooled()) == (
                0xA700,
                "The disk is nearly full",
                [],
            )
            assert site.node.problems() == ["The disk is nearly full, so images are refused."]
        assert sender.store(series[0]).Status == 0
        site.pass_time(3)
        assert wait_until(site.node.problems) == ["An analysis cannot be finished: No space left on device."]
        (site.data / "mended").touch()
        site.settle()
        assert (site.records.scan(1).state, site.node.problems()) == ("located", [])


def test_a_worker_that_cannot_start_blames_no_scan(tmp_path):
    with Site(tmp_path, analyser=broken_analyser) as site:
        site.send(images())
        site.pass_time(3)
        assert wait_until(site.node.problems) == [
            "Analysis fails: the worker process cannot start: no such model."
        ]
        assert site.records.scan_counts() == {"waiting": 1}


def newer_database(data):
    with closing(sqlite3.connect(data / "scoutmark.db")) as database:
        database.execute("PRAGMA user_version = 2")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (newer_database, "scoutmark.db has format 2"),
        (lambda data: (data / "spool/FORMAT").write_text("2\n"), "spool has format 2"),
        (lambda data: (data / "spool/FORMAT").unlink(), "files that are not the node's"),
        (lambda data: (data / "scoutmark.db").unlink(), "scoutmark.db is missing"),
        (lambda data: (data / "scoutmark.db").write_bytes(b""), "scoutmark.db is missing"),
        (lambda data: (data / "scoutmark.db").write_bytes(b"x" * 5000), "not a database"),
    ],
)
def test_a_data_folder_that_is_not_understood_is_left_alone(tmp_path, damage, message):
    with Site(tmp_path) as site:
        site.send(images(1))
    damage(site.data)
    with pytest.raises(DataFolderError, match=message):
        site.__enter__()
    assert len(site.spooled()) == 1


def test_a_data_folder_can_be_moved(tmp_path):
    (tmp_path / "old").mkdir()
    with Site(tmp_path / "old") as site:
        site.send(images())
        site.settle()
        site.send(images())
    with Site((tmp_path / "old").rename(tmp_path / "new")) as site:
        site.settle(3600)
        assert [(scan.folder / "report.dcm").exists() for scan in site.records.scans()] == [True, True]


def test_a_resend_mends_a_spool_that_lost_a_file(tmp_path):
    with Site(tmp_path) as site:
        site.send(series := images(1))
        site.spooled()[0].unlink()
        site.send(series)
        site.settle()
        assert site.records.scan(1).state == "located"


def test_after_a_power_cut_the_files_alone_bring_back_what_was_acknowledged(tmp_path):
    """The index is as it was before the images came, and an image that got no Success is damaged."""
    with site_with_pacs(tmp_path) as site:
        with (
            closing(sqlite3.connect(site.data / "scoutmark.db")) as live,
            closing(sqlite3.connect(tmp_path / "old")) as old,
        ):
            live.backup(old)
        site.send(series := images(7), caller="MR7")
        site.node.stop()
        (tmp_path / "old").rename(site.data / "scoutmark.db")
        torn = site.spooled()[0]
        torn.write_bytes(torn.read_bytes()[:-100] + bytes(100))
        with site:
            site.settle()
            assert [(scan.image_count, scan.scanner) for scan in site.scans_of(series)] == [(6, "MR7")]
            assert not torn.exists()


def test_a_file_that_was_replaced_does_not_come_back(tmp_path):
    with Site(tmp_path) as site:
        site.send(series := images(1))
        [old] = site.spooled()
        content, series[0].AccessionNumber = old.read_bytes(), "MENDED"
        site.send(series)
    old.write_bytes(content)  # as if the kill had come before its removal
    with site:
        site.settle()
        assert (site.records.scan(1).accession_number, len(site.spooled())) == ("MENDED", 1)
