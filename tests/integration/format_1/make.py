"""Make data.tar.xz: a data folder of format 1, with simulated patients, as a killed node leaves it.

Run it in a checkout of commit 1e84869, as `PYTHONPATH=. python path/to/make.py`.
"""

import json
import subprocess
import tarfile
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from algorithms.simulation.patient import simulated_scan
from dicom_io.simulated import mr_datasets
from tests.integration.harness import Served, destination_text, images, scoutmark_command, storescu
from tests.integration.tools import free_port, storescp, wait_until


def localizer(accession_number, declared, **attributes):
    """Three planes at a third of their resolution and with black air, to keep the archive small."""
    slices = simulated_scan("three_plane", declared=declared, centre="head_top").slices
    coarse = [image.pixels.reshape(64, 3, 64, 3).mean((1, 3)) for image in slices]
    slices = [
        replace(image, pixels=pixels * (pixels > 60) // 16, spacing_mm=(3 * image.spacing_mm[0],) * 2)
        for image, pixels in zip(slices, coarse, strict=True)
    ]
    return mr_datasets(slices, declared, AccessionNumber=accession_number, StationName="MR1", **attributes)


def main(folder):
    port = free_port()
    node = Served(folder, destination_text(port) + "[completion]\nquiet_s = 3\nlate_quiet_s = 3\n")

    def send(datasets, delivery=None):
        def done():
            status = json.loads(
                subprocess.check_output(scoutmark_command("status", "--json", "-c", node.config))
            )
            return not status["scans"]["waiting"] and status["recent"][0]["delivery"] == delivery

        storescu(node.port, folder, datasets)
        assert delivery is None or wait_until(done)

    with node:
        with storescp(folder / "pacs", port=port):
            send(localizer("DELIVERED", "HFS", IssuerOfPatientID="WARD"), "delivered")
        revised = localizer("PENDING", "FFS")
        send(revised[:-1], "pending")
        send(revised[-1:], "pending")
        send(images(2, AccessionNumber="SKIPPED", SeriesDescription="t2_tse", size=8), "none")
        send(localizer("UNANALYSED", "FFS"))
    with tarfile.open(Path(__file__).with_name("data.tar.xz"), "w:xz") as archive:
        archive.add(node.data, "data", filter=lambda each: each.replace(uname="", gname="", deep=False))


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        main(Path(name))
