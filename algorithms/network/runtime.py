"""Running the network."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from algorithms.geometry import Floats

FORMAT_KEY, FORMAT_VERSION = "scoutmark_format", "1"


@dataclass(frozen=True, eq=False)
class Reading:
    """What the network says of one image: logits, unless in mm. An axial image has one row."""

    depth: Floats  #: (rows of cells, bins)
    offset_mm: Floats  #: (rows, landmarks): how far down the image each lies; if axial, towards the feet
    spread_mm: Floats  #: (rows, landmarks): the expected error of the offset
    visible: Floats  #: (rows): some body stands out from the noise
    person: Floats  #: a head, trunk or leg, and no test object
    upright: Floats  #: the head is up
    back: Floats  #: (5): the back lies right, down, left, up, across the plane
    parts: Floats  #: (2, rows of cells, columns of cells): body, lung


class Network:
    def __init__(self, path: Path) -> None:
        # Its official builds send usage data to Microsoft, unless this is set before the import.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the images are small, and the node runs a process for each core
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False  # memory stays flat
        try:
            self._session = onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no other base
            raise ValueError(f"{path} is no usable network: {error}") from error
        version = self._session.get_modelmeta().custom_metadata_map.get(FORMAT_KEY)
        if version != FORMAT_VERSION:
            raise ValueError(f"{path} has format {version}; this release reads format {FORMAT_VERSION}")

    def read(self, images: Sequence[Floats], axial: bool) -> list[Reading]:
        """A reading for each of several results of `channels` that have one shape."""
        names = [f"{'axial' if axial else 'rows'}_{field.name}" for field in fields(Reading)]
        outputs = self._session.run(names, {"image": np.stack(images)})
        return [Reading(*values) for values in zip(*outputs, strict=True)]
