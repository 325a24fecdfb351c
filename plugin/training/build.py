"""`scoutmark train network`: from labelled folders to a calibrated `network.onnx`."""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch

from algorithms.anatomy import NETWORK_FILE
from plugin.training.calibrate import calibrate, see
from plugin.training.network import weights
from plugin.training.network.net import Net
from plugin.training.network.sources import gather
from plugin.training.network.train import train
from plugin.training.trials import gather_trials

FURTHER_RATE = 0.5  # of the rate for fresh weights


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
    net = weights.load(start) if start else Net()
    report("Preparing the images")
    sources = gather(folders, seed)
    out.mkdir(parents=True, exist_ok=True)
    rate = FURTHER_RATE if start else 1.0
    train(net, sources, out / "checkpoint.pt", rounds=rounds, seed=seed, rate=rate, report=report)
    report("Calibrating on the people who were kept for it")
    calibration = calibrate(list(see(gather_trials(folders, seed), weights.runnable(net))))
    weights.export(net, calibration, out / NETWORK_FILE)
    report(f"Wrote {out / NETWORK_FILE}")
