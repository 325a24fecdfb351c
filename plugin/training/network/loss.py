"""How far a reading is from the right answers."""

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.functional import binary_cross_entropy_with_logits as binary_loss

from algorithms.network.standard_body import BINS_MM, REACH_MM
from plugin.training.network.net import Net

WEIGHTS = {"depth": 1, "cells": 0.3, "offset": 0.35, "visible": 0.3, "person": 1, "upright": 1.3, "back": 0.8,
           "parts": 0.7}  # fmt: skip
_BINS = torch.tensor(BINS_MM, dtype=torch.float32)


def losses(net: Net, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    axial = batch["depth"].shape[1] == 1
    features = net.encode(batch["image"].contiguous(memory_format=torch.channels_last))
    reading, cells = net.read(features, axial), net.out_cells(features.patches)
    person, rows = batch["person"], batch["row_weight"]
    rows = rows / rows.sum(1, keepdim=True).clamp(min=1 if axial else 6)

    distance = batch["depth"].clamp(BINS_MM[0], BINS_MM[-1])[..., None] - _BINS
    target = torch.softmax(-0.5 * (distance / batch["depth_error"][..., None].clamp(min=10)) ** 2, 2)
    depth = -(target * functional.log_softmax(reading.depth, 2)).sum(2)
    patch_target = target if axial else (target[:, ::2] + target[:, 1::2]) / 2
    patch = -(patch_target[:, :, None] * functional.log_softmax(cells.permute(0, 2, 3, 1), 3)).sum(3)
    body = functional.avg_pool2d(batch["parts"][:, 0], 2) * person[:, None, None]

    near = (1 - batch["offsets"].abs() / REACH_MM).clamp(0, 0.5) * 2 * batch["offsets_weight"]
    laplace = (reading.offset_mm - batch["offsets"]).abs() / reading.spread_mm + (reading.spread_mm / 3).log()
    # Scaling by the spread keeps hard rows from being given up, and sure ones from swamping the gradient.
    laplace = laplace * (reading.spread_mm.detach() / 12).sqrt()
    parts = binary_loss(reading.parts, batch["parts"], reduction="none").sum(1) * batch["parts_weight"]
    upright = binary_loss(reading.upright, batch["upright"], reduction="none") * person
    return {
        "depth": (depth * rows).sum(1).mean(),
        "cells": ((patch * body).sum((1, 2)) / (body.sum((1, 2)) + 1)).mean(),
        "offset": ((laplace * near).sum(2) * rows).sum(1).mean(),
        "visible": binary_loss(reading.visible, batch["visible"]),
        "person": binary_loss(reading.person, person),
        "upright": upright.mean() * (not axial),
        "back": (functional.cross_entropy(reading.back, batch["back"], reduction="none") * person).mean(),
        "parts": parts.mean(),
    }
