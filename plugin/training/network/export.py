"""Writing the trained network as ONNX."""

import io
import warnings
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from algorithms.network.channels import CHANNELS
from algorithms.network.runtime import FORMAT_KEY, FORMAT_VERSION
from plugin.training.network.net import Net, Reading


class _BothPlanes(nn.Module):
    """One graph for both kinds of image; the runtime computes the outputs of both, and uses one set."""

    def __init__(self, net: Net) -> None:
        super().__init__()
        self.net = net

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        features = self.net.encode(image)
        return (*self.net.read(features, True), *self.net.read(features, False))


def export(net: Net, path: Path) -> None:
    names = [f"{plane}_{field}" for plane in ("axial", "rows") for field in Reading._fields]
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the newer exporter needs a further package, for the same graph
        torch.onnx.export(
            _BothPlanes(net),
            (torch.zeros(2, CHANNELS, 48, 64),),
            buffer,  # type: ignore[arg-type]
            input_names=["image"],
            output_names=names,
            dynamic_axes={"image": {0: "batch", 2: "rows", 3: "columns"}},
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    for node in model.graph.node:
        node.ClearField("doc_string")
    onnx.helper.set_model_props(model, {FORMAT_KEY: FORMAT_VERSION})
    path.write_bytes(model.SerializeToString())
