"""kill -9 at random moments, under load and with outages of the destination."""

import random
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pydicom

from benchmarks.node_bench import SLICES, write_prescan
from plugin.config import load_config
from plugin.node.records import Records
from tests.integration.harness import Served, destination_text, evidence, reports
from tests.integration.peers import RawSender
from tests.integration.tools import free_port, storescp, wait_until

#: Shorter than the defaults, so that results are being made and sent when the kills fall.
COMPLETION = "[completion]\nquiet_s = 0.5\nlate_quiet_s = 1\n"
LIFE_S = 2.5  # at most, from when the node listens
SENDING_S = 0.5  # at most, from a new result
SENDERS = 2


def _keep_sending(folder, port, seed, done, acknowledged):
    """Whole and partial pre-scans. An image that got Success is never sent again, so a loss stays a loss."""
    rng = random.Random(seed)
    while not done.is_set():
        scan = write_prescan(folder, rng.choice([SLICES, 60, 60, 20]))
        waiting = list(scan.paths)
        while waiting and not done.wait(0.1):
            with suppress(OSError), RawSender(port) as sender:
                while waiting:
                    data = waiting[0].read_bytes()
                    if sender.store(data[144 + int.from_bytes(data[140:144], "little") :]).Status != 0:
                        break
                    acknowledged[scan.study_uid].add(f"{scan.study_uid}.{waiting.pop(0).stem}")
                    time.sleep(0.03)  # as a scanner does, so that most kills fall inside a series


def _come_and_go(folder, port, done):
    rng, outages = random.Random(1), 0
    while not done.is_set():
        with storescp(folder, port=port):
            done.wait(rng.uniform(2, 15))
        outages += 1
        done.wait(rng.uniform(1, 6))
    return outages


def _await_a_result(node):
    """Half the kills aim at the short time in which a result is being sent."""
    start = node.log.stat().st_size
    wait_until(lambda: b"INFO result" in node.log.read_bytes()[start:], "a result")


def kills(folder, count):
    rng, done, acknowledged = random.Random(0), threading.Event(), defaultdict(set)
    port, pacs_port = free_port(), free_port()
    node = Served(folder / "node", destination_text(pacs_port) + COMPLETION, port)
    with ThreadPoolExecutor(SENDERS + 1) as pool:
        outages = pool.submit(_come_and_go, folder / "pacs", pacs_port, done)
        senders = [pool.submit(_keep_sending, folder, port, n, done, acknowledged) for n in range(SENDERS)]
        try:
            for turn in range(count):
                with node:
                    if turn % 2:
                        _await_a_result(node)
                    time.sleep(rng.uniform(0, SENDING_S if turn % 2 else LIFE_S))
        finally:
            done.set()
        for sender in senders:
            sender.result()
    early = len(list((folder / "pacs").glob("SR*")))
    with (
        storescp(folder / "pacs", port=pacs_port),
        node,
        closing(Records(load_config(node.config))) as records,
    ):
        wait_until(lambda: not records.scan_counts()["waiting"], "the analyses", 600)
        wait_until(lambda: not records.queues()[0].pending, "the outbox", 600)

    received = [pydicom.dcmread(path, stop_before_pixels=True) for path in (folder / "pacs").iterdir()]
    covered = [(report.StudyInstanceUID, frozenset(evidence(report))) for report in reports(received)]
    final = dict(sorted(covered, key=lambda each: len(each[1])))
    lost = sum(len(uids - final.get(study, set())) for study, uids in acknowledged.items())
    firsts = [
        each.StudyInstanceUID for each in reports(received) if "PredecessorDocumentsSequence" not in each
    ]
    doubled = max(sum(n - 1 for n in Counter(keys).values()) for keys in (covered, firsts))
    picture_series = {each.SeriesInstanceUID for each in received if each.Modality != "SR"}
    assert len(picture_series) == len(covered), "each report has one series of pictures"
    yield (
        f"{count} random kills under load, with {outages.result()} outages",
        f"{lost} of {sum(map(len, acknowledged.values())):,} acknowledged images lost; {doubled} of "
        f"{len(covered)} reports doubled ({len(acknowledged)} scans; {early} reports arrived between kills)",
        "0 and 0",
        lost == doubled == 0,
    )
