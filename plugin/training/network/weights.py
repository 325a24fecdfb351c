"""The network's weights to and from `network.onnx`."""

import fnmatch
import io
import tempfile
import warnings
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from algorithms.network.calibration import UNCALIBRATED, Calibration
from algorithms.network.channels import CHANNELS
from algorithms.network.runtime import CALIBRATION_KEY, FORMAT_KEY, FORMAT_VERSION, Network
from plugin.training.network.net import STAGES, Net, Outputs


class _BothPlanes(nn.Module):
    """One graph for both kinds of image; the runtime computes the outputs of both, and uses one set."""

    def __init__(self, net: Net) -> None:
        super().__init__()
        self.net = net

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        features = self.net.encode(image)
        return (*self.net.read(features, True), *self.net.read(features, False))


def export(net: Net, calibration: Calibration, path: Path) -> None:
    names = [f"{plane}_{field}" for plane in ("axial", "rows") for field in Outputs._fields]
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
    onnx.helper.set_model_props(model, {FORMAT_KEY: FORMAT_VERSION, CALIBRATION_KEY: calibration.to_json()})
    (unfinished := path.with_suffix(".part")).write_bytes(model.SerializeToString())
    unfinished.replace(path)


def runnable(net: Net) -> Network:
    """The network as the product runs it, yet without a calibration."""
    with tempfile.TemporaryDirectory() as folder:
        export(net, UNCALIBRATED, path := Path(folder, "network.onnx"))
        return Network(path)


def load(path: Path) -> Net:
    """A network to train on, of the file's size. The layers that serve training alone start afresh."""
    graph = onnx.load(path).graph
    stored = {item.name: torch.tensor(onnx.numpy_helper.to_array(item)) for item in graph.initializer}
    weights = {name.removeprefix("net."): values for name, values in stored.items()}
    for node in graph.node:  # the exporter stores these transposed, under names of its own
        if node.op_type == "MatMul" and node.input[1] in stored:
            weights[f"{node.name.split('/')[1]}.weight"] = stored[node.input[1]].T
    widths = [len(weights[f"{part}.0.weight"]) for part in ("stem", *STAGES)]
    blocks = [len(fnmatch.filter(weights, f"{stage}.*.first.weight")) for stage in STAGES]
    net = Net(widths, blocks)
    net.load_state_dict({name: weights.get(name, fresh) for name, fresh in net.state_dict().items()})
    return net
