"""`scoutmark train network`: from labelled folders to a calibrated `network.onnx`."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import torch

from algorithms.anatomy import NETWORK_FILE
from plugin.training.calibrate import calibrate, see
from plugin.training.network import weights
from plugin.training.network.feeds import parallel_feed, serial_feed
from plugin.training.network.net import Net
from plugin.training.network.sources import gather
from plugin.training.network.train import train
from plugin.training.trials import gather_trials

FURTHER_RATE = 0.5  # of the rate for fresh weights
MOST_WORKERS = 14  # that draw images for a GPU; each takes 4 GB


def build_network(
    folders: Sequence[Path],
    out: Path,
    *,
    rounds: int,
    start: Path | None,
    seed: int,
    report: Callable[[str], None],
) -> None:
    torch.manual_seed(seed)
    net = weights.load(start).latest if start else Net()
    report("Preparing the images")
    if torch.cuda.is_available():
        workers = min(max(1, (os.cpu_count() or 1) - 2), MOST_WORKERS)
        feed = parallel_feed(partial(gather, folders), seed, torch.device("cuda"), workers)
    else:
        feed = serial_feed(gather(folders, seed), seed)
    out.mkdir(parents=True, exist_ok=True)
    rate = FURTHER_RATE if start else 1.0
    settings = f"{[folder.resolve() for folder in folders]} {start} {seed}"
    checkpoint = out / "checkpoint.pt"
    twins = train(net, feed, checkpoint, rounds=rounds, settings=settings, rate=rate, report=report)
    report("Calibrating on the people who were kept for it")
    calibration = calibrate(list(see(gather_trials(folders, seed), weights.runnable(twins))))
    weights.export(twins, calibration, out / NETWORK_FILE)
    report(f"Wrote {out / NETWORK_FILE}")
