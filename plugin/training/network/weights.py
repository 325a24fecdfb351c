"""The network's weights to and from `network.onnx`.

The file holds twins: two states of one training. Where they disagree, an image is unlike what they learnt.
"""

import fnmatch
import io
import tempfile
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from algorithms.network.calibration import UNCALIBRATED, Calibration
from algorithms.network.channels import CHANNELS
from algorithms.network.runtime import CALIBRATION_KEY, FORMAT_KEY, FORMAT_VERSION, Network
from plugin.training.network.net import STAGES, Net, Outputs

_HALF = ".half"  # ends the names of weights that are stored with 16 bits


class Twins(NamedTuple):
    latest: Net
    earlier: Net


class _Graph(nn.Module):
    """One graph for both kinds of image; the runtime computes the outputs of both, and uses one set."""

    def __init__(self, twins: Twins) -> None:
        super().__init__()
        self.net, self.earlier = twins

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        half, said = image.shape[0] // 2, []
        for net, images in ((self.net, image[:half]), (self.earlier, image[half:])):
            features = net.encode(images)
            said.append((*net.read(features, True), *net.read(features, False)))
        return tuple(map(torch.cat, zip(*said, strict=True)))


def export(twins: Twins, calibration: Calibration, path: Path) -> None:
    names = [f"{plane}_{field}" for plane in ("axial", "rows") for field in Outputs._fields]
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the newer exporter needs a further package, for the same graph
        torch.onnx.export(
            _Graph(twins),
            (torch.zeros(4, CHANNELS, 48, 64),),
            buffer,  # type: ignore[arg-type]
            input_names=["image"],
            output_names=names,
            dynamic_axes={"image": {0: "batch", 2: "rows", 3: "columns"}},
            do_constant_folding=False,  # which would rename weights
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    for node in model.graph.node:
        node.ClearField("doc_string")
    for item in model.graph.initializer:
        name, values = item.name, onnx.numpy_helper.to_array(item)
        item.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), name + _HALF))
        model.graph.node.insert(0, onnx.helper.make_node("Cast", [item.name], [name], to=item.FLOAT))
    onnx.helper.set_model_props(model, {FORMAT_KEY: FORMAT_VERSION, CALIBRATION_KEY: calibration.to_json()})
    (unfinished := path.with_suffix(".part")).write_bytes(model.SerializeToString())
    unfinished.replace(path)


def runnable(twins: Twins) -> Network:
    """The network as the product runs it, yet without a calibration."""
    with tempfile.TemporaryDirectory() as folder:
        export(twins, UNCALIBRATED, path := Path(folder, "network.onnx"))
        return Network(path)


def load(path: Path) -> Twins:
    """To train on, at the file's size. The layers that serve training alone start afresh."""
    graph = onnx.load(path).graph
    stored = {
        item.name.removesuffix(_HALF): torch.tensor(onnx.numpy_helper.to_array(item))
        for item in graph.initializer
    }
    for node in graph.node:
        if node.op_type == "Identity" and node.input[0] in stored:  # equal weights are stored once
            stored[node.output[0]] = stored[node.input[0]]
        elif node.op_type == "MatMul" and node.input[1] in stored:  # format 1 has these transposed
            stored[f"net.{node.name.split('/')[1]}.weight"] = stored[node.input[1]].T
    latest, earlier = (
        {name.removeprefix(prefix): values for name, values in stored.items() if name.startswith(prefix)}
        for prefix in ("net.", "earlier.")
    )
    return Twins(_net_with(latest), _net_with(earlier or latest))  # format 1 has no twin


def _net_with(weights: dict[str, Tensor]) -> Net:
    widths = [len(weights[f"{part}.0.weight"]) for part in ("stem", *STAGES)]
    net = Net(widths, [len(fnmatch.filter(weights, f"{stage}.*.first.weight")) for stage in STAGES])
    net.load_state_dict({name: weights.get(name, fresh) for name, fresh in net.state_dict().items()})
    return net
