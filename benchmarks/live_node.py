"""When a real node's alerts reach a webhook, while pre-scans are sent at the speed of the table.

python -m benchmarks.live_node [--simulated N] [--seed N]

Each figure is how much of the body had been sent when the alert came. A scan takes about 40 s.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

from pydicom import Dataset

from benchmarks.live import TABLE_MM_PER_S
from benchmarks.live_cases import Prescan, simulated_prescans
from dicom_io.simulated import mr_datasets, save_datasets
from plugin.config import Config, Event, Listen
from plugin.demo.peers import pacs, send_images, webhook
from plugin.node.node import Node

AFTER_S = 6.0  # from the last image: time for the result, and for a second one that should not come


def row(scan: Prescan) -> list[str]:
    heard: list[tuple[float, dict[str, Any]]] = []
    received: list[Dataset] = []
    with (
        tempfile.TemporaryDirectory() as name,
        pacs(received) as destination,
        webhook(lambda alert: heard.append((time.monotonic(), alert))) as alert,
    ):
        config = Config(
            data_dir=Path(name, "data"), listen=Listen(port=0), destinations=(destination,), alerts=(alert,)
        )
        with Node(config) as node:
            paths = save_datasets(mr_datasets(scan.slices, scan.declared), Path(name, "sent"))
            start = time.monotonic()
            send_images(paths, "MR1", node, scan.travel_mm(scan.slices[1].origin_mm[2]) / TABLE_MM_PER_S)
            time.sleep(AFTER_S)

    def body_mm(event: Event) -> str:
        moments = [moment for moment, alert in heard if alert["event"] == event]
        return ", ".join(f"{(moment - start) * TABLE_MM_PER_S - scan.air_mm:.0f} mm" for moment in moments)

    neck_mm = scan.travel_to_mm("neck")
    reports = sum(dataset.Modality == "SR" for dataset in received)
    neck = "" if neck_mm is None else f"{neck_mm - scan.air_mm:.0f} mm"
    return [scan.actual, scan.declared, *map(body_mm, Event), neck, str(reports)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--simulated", type=int, default=2, help="people, each typed rightly and wrongly")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    header = ["Lies", "Typed", *(f"`{event}`" for event in Event), "The neck", "Reports filed"]
    print(f"| {' | '.join(header)} |\n|---|---|{'--:|' * (len(header) - 2)}")
    for scan in simulated_prescans(args.simulated, args.seed):
        for declared in (scan.actual, scan.swapped):
            print(f"| {' | '.join(row(scan.typed_as(declared)))} |", flush=True)


if __name__ == "__main__":
    main()
