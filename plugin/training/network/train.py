"""The training loop. It saves after each round, and a repeated command goes on from there."""

import copy
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor

from plugin.training.network.feeds import Batch, Feed
from plugin.training.network.loss import WEIGHTS, losses
from plugin.training.network.net import Net
from plugin.training.network.optimiser import Optimiser
from plugin.training.network.replay import replayed
from plugin.training.network.weights import Twins

WARM_UP_STEPS = 60
DECAY_SHARE = 0.8  # of the steps, during which the rate falls to nothing
#: The earlier twin is a running mean of the weights, over so many steps, up to this share of the training.
MEAN_STEPS, EARLIER_SHARE = 300, 0.6


def train(
    net: Net,
    feed: Feed,
    checkpoint: Path,
    *,
    rounds: int,
    settings: str = "",
    rate: float = 1.0,
    round_steps: int = 400,
    loss: Callable[[Net, Batch], dict[str, Tensor]] = losses,
    report: Callable[[str], None] = print,
) -> Twins:
    """Train `net` in place, and give it with its earlier twin. `rate` is 1 for fresh weights.

    A checkpoint is taken up only by a run with the same `settings`, which name its images and its start.
    """
    torch.set_num_threads(1)  # the images are small, so that more threads gain little
    torch.set_flush_denormal(True)
    net.to(feed.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    earlier, optimiser, done = copy.deepcopy(net), Optimiser(net), 0
    plan = [settings, rounds, round_steps, rate, feed.device.type]
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        if saved["plan"] != plan:
            raise ValueError(f"{checkpoint} belongs to a run with other settings; choose another folder")
        net.load_state_dict(saved["net"])
        earlier.load_state_dict(saved["earlier"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["done"]

    for values in net.parameters():
        values.grad = torch.zeros_like(values)
    totals: dict[str, Tensor] = {}

    def learn(batch: Batch) -> None:
        terms = loss(net, batch)
        torch.stack([WEIGHTS[name] * term for name, term in terms.items()]).sum().backward()  # type: ignore[no-untyped-call]
        for name, term in terms.items():
            totals.setdefault(name, torch.zeros_like(term)).add_(term.detach())

    add_gradient = replayed(learn, feed.device)
    for number in range(done, rounds):
        began, endless = time.monotonic(), feed.of_round(number)
        for step in range(number * round_steps, (number + 1) * round_steps):
            net.zero_grad(set_to_none=False)
            for batch in islice(endless, feed.batches_per_step):
                add_gradient(batch)
            torch.nn.utils.clip_grad_norm_(net.parameters(), 2.0 * feed.batches_per_step)
            left = 1 - step / (rounds * round_steps)
            optimiser.step(rate * min(1, (step + 1) / WARM_UP_STEPS, left / DECAY_SHARE))
            if left > 1 - EARLIER_SHARE:
                _follow(earlier, net, max(1 / MEAN_STEPS, 4 / (step + 4)))
        state = {
            "net": net.state_dict(),
            "earlier": earlier.state_dict(),
            "optimiser": optimiser.state_dict(),
            "plan": plan,
            "done": number + 1,
        }
        torch.save(state, partial := checkpoint.with_suffix(".part"))
        partial.replace(checkpoint)
        count = round_steps * feed.batches_per_step
        figures = ", ".join(f"{name} {value / count:.3f}" for name, value in totals.items())
        report(f"Round {number + 1} of {rounds}, {time.monotonic() - began:.0f} s: {figures}")
        for total in totals.values():
            total.zero_()
    return Twins(net.cpu(), earlier.cpu())


@torch.no_grad()
def _follow(mean: Net, net: Net, share: float) -> None:
    for old, new in zip(mean.parameters(), net.parameters(), strict=True):
        old.lerp_(new, share)
