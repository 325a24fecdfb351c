"""The training loop. It saves after each round, and a repeated command goes on from there."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from plugin.training.network.loss import WEIGHTS, losses
from plugin.training.network.net import Net
from plugin.training.network.optimiser import Optimiser
from plugin.training.network.samples import Sample, batches
from plugin.training.network.sheets import Sheets
from plugin.training.network.volumes import Source

BATCHES_PER_STEP = 7  # of different shapes and planes
WARM_UP_STEPS = 60
DECAY_SHARE = 0.8  # of the steps, during which the rate falls to nothing


def train(
    net: Net,
    sources: Sequence[Source | Sheets],
    checkpoint: Path,
    *,
    rounds: int,
    seed: int = 0,
    rate: float = 1.0,
    round_steps: int = 400,
    loss: Callable[[Net, dict[str, Tensor]], dict[str, Tensor]] = losses,
    report: Callable[[str], None] = print,
) -> None:
    """Train `net` in place. `rate` is 1 for fresh weights."""
    torch.set_num_threads(1)  # the images are small, so that more threads gain little
    torch.set_flush_denormal(True)
    net.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser, done = Optimiser(net), 0
    plan = [[source.subject for source in sources], rounds, round_steps, seed, rate]
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        if saved["plan"] != plan:
            raise ValueError(f"{checkpoint} belongs to a run with other settings; choose another folder")
        net.load_state_dict(saved["net"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["done"]

    for number in range(done, rounds):
        began, totals = time.monotonic(), defaultdict[str, float](float)
        # Each round has its own seed, so that a resumed run sees the same images as an unbroken one.
        endless = batches(sources, np.random.default_rng([seed, number]))
        for step in range(number * round_steps, (number + 1) * round_steps):
            net.zero_grad()
            for batch in _tensors(islice(endless, BATCHES_PER_STEP)):
                terms = loss(net, batch)
                torch.stack([WEIGHTS[name] * term for name, term in terms.items()]).sum().backward()  # type: ignore[no-untyped-call]
                for name, term in terms.items():
                    totals[name] += term.item() / (round_steps * BATCHES_PER_STEP)
            torch.nn.utils.clip_grad_norm_(net.parameters(), 2.0 * BATCHES_PER_STEP)
            left = 1 - step / (rounds * round_steps)
            optimiser.step(rate * min(1, (step + 1) / WARM_UP_STEPS, left / DECAY_SHARE))
        state = {
            "net": net.state_dict(),
            "optimiser": optimiser.state_dict(),
            "plan": plan,
            "done": number + 1,
        }
        torch.save(state, partial := checkpoint.with_suffix(".part"))
        partial.replace(checkpoint)
        figures = ", ".join(f"{name} {value:.3f}" for name, value in totals.items())
        report(f"Round {number + 1} of {rounds}, {time.monotonic() - began:.0f} s: {figures}")


def _tensors(samples: Iterator[Sample]) -> list[dict[str, Tensor]]:
    return [{key: torch.from_numpy(values) for key, values in batch.items()} for batch in samples]
