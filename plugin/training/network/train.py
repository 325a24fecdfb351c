"""The training loop. It saves after each round, and a repeated command goes on from there."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import DataLoader, IterableDataset

from plugin.training.network.export import export
from plugin.training.network.loss import WEIGHTS, losses
from plugin.training.network.net import Net
from plugin.training.network.optimiser import Muon
from plugin.training.network.samples import Sample, batches
from plugin.training.network.sources import Source

BATCHES_PER_STEP = 6  # of different shapes and planes
MUON_RATE, ADAM_RATE = 0.012, 0.002
WARM_UP_STEPS = 100
DECAY_SHARE = 0.8  # of the steps, during which the rate falls to nothing
FURTHER_RATE_RATIO = 0.45  # when going on from trained weights


class _Stream(IterableDataset[list[Sample]]):
    """Each round has its own seed, so that a resumed run sees the same images as an unbroken one."""

    def __init__(self, sources: Sequence[Source], seed: int, rounds: range, round_steps: int) -> None:
        self.sources, self.seed, self.rounds, self.round_steps = sources, seed, rounds, round_steps

    def __iter__(self) -> Iterator[list[Sample]]:
        for number in self.rounds:
            endless = batches(self.sources, np.random.default_rng([self.seed, number]))
            for _ in range(self.round_steps):
                yield list(islice(endless, BATCHES_PER_STEP))


def train(
    sources: Sequence[Source],
    out: Path,
    *,
    rounds: int,
    seed: int = 0,
    start: Path | None = None,
    round_steps: int = 400,
    report: Callable[[str], None] = print,
) -> None:
    """Write `network.onnx` and `checkpoint.pt` into `out`. `start` is another run's checkpoint."""
    torch.set_num_threads(1)  # the second core makes the images
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)
    net = Net().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    inner = {n for n, p in net.named_parameters() if p.ndim > 1 and not n.startswith(("stem", "out_"))}
    muon = Muon(p for name, p in net.named_parameters() if name in inner)
    adam = torch.optim.Adam((p for name, p in net.named_parameters() if name not in inner), betas=(0.9, 0.99))
    out.mkdir(parents=True, exist_ok=True)
    checkpoint, done = out / "checkpoint.pt", 0
    plan = [[source.subject for source in sources], rounds, round_steps, seed, start is None]
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        if saved["plan"] != plan:
            raise ValueError(f"{checkpoint} belongs to a run with other settings; choose another folder")
        net.load_state_dict(saved["net"])
        adam.load_state_dict(saved["adam"])
        muon.momenta, done = saved["muon"], saved["done"]
    elif start:
        net.load_state_dict(torch.load(start)["net"])

    stream = _Stream(sources, seed, range(done, rounds), round_steps)
    loader = iter(DataLoader(stream, batch_size=None, num_workers=1, prefetch_factor=12, collate_fn=list))
    for number in range(done, rounds):
        began, totals = time.monotonic(), defaultdict[str, float](float)
        for step in range(number * round_steps, (number + 1) * round_steps):
            net.zero_grad()
            for batch in next(loader):
                terms = losses(net, {key: torch.from_numpy(values) for key, values in batch.items()})
                torch.stack([WEIGHTS[name] * term for name, term in terms.items()]).sum().backward()  # type: ignore[no-untyped-call]
                for name, term in terms.items():
                    totals[name] += term.item() / (round_steps * BATCHES_PER_STEP)
            torch.nn.utils.clip_grad_norm_(net.parameters(), 2.0 * BATCHES_PER_STEP)
            rate = min(1, (step + 1) / WARM_UP_STEPS, (1 - step / (rounds * round_steps)) / DECAY_SHARE)
            rate *= FURTHER_RATE_RATIO if start else 1
            adam.param_groups[0]["lr"] = ADAM_RATE * rate
            adam.step()
            muon.step(MUON_RATE * rate)
        state = {"net": net.state_dict(), "adam": adam.state_dict(), "muon": muon.momenta}
        torch.save(state | {"plan": plan, "done": number + 1}, partial := checkpoint.with_suffix(".part"))
        partial.replace(checkpoint)
        figures = ", ".join(f"{name} {value:.3f}" for name, value in totals.items())
        report(f"Round {number + 1} of {rounds}, {time.monotonic() - began:.0f} s: {figures}")
    export(net, out / "network.onnx")
