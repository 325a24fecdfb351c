"""Learning the directions of head and back from a site's scans, while all else stays as it was."""

import copy

import torch
from torch import Tensor
from torch.nn import functional

from plugin.training.network.loss import encode, losses
from plugin.training.network.net import Net

_UNIT_MM = 10.0  # a change of this much in a distance counts as one of 1 in a logit
_LEARNT = ("upright", "back")


class Distilling:
    """A loss that holds each output to what the network said at the start, so that nothing is forgotten."""

    def __init__(self, start: Net) -> None:
        self._teacher = copy.deepcopy(start).requires_grad_(False)

    def __call__(self, net: Net, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        axial, site = batch["depth"].shape[1] == 1, batch["site"]
        features = encode(net, batch)
        old = self._teacher.read(encode(self._teacher, batch), axial)._asdict()
        drift = []
        for name, new in net.read(features, axial)._asdict().items():
            unit = _UNIT_MM if name.endswith("_mm") else 1.0
            change = functional.smooth_l1_loss(new / unit, old[name] / unit, reduction="none")
            drift.append((change.reshape(len(site), -1).mean(1) * (1 - site * (name in _LEARNT))).mean())
        learnt = losses(net, batch | {"person": batch["person"] * site}, features)
        return {name: learnt[name] for name in _LEARNT} | {"drift": torch.stack(drift).sum()}
