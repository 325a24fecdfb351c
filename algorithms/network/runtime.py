"""Running the network."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from algorithms.geometry import Floats
from algorithms.network.calibration import Calibration

FORMAT_KEY, FORMAT_VERSION = "scoutmark_format", "2"
CALIBRATION_KEY = "scoutmark_calibration"
#: A network of format 1 carries no calibration, and knows no arm. This one was made with such a network.
FORMAT_1_CALIBRATION = Path(__file__).parents[1] / "models/format-1-calibration.json"
_NO_LOGIT = -20.0


@dataclass(frozen=True, eq=False)
class Outputs:
    """What the network says of one image: logits, unless in mm. An axial image has one row."""

    depth: Floats  #: (rows of cells, bins)
    offset_mm: Floats  #: (rows, landmarks): how far down the image each lies; if axial, towards the feet
    spread_mm: Floats  #: (rows, landmarks): the expected error of the offset
    visible: Floats  #: (rows): some body stands out from the noise
    person: Floats  #: a head, trunk or leg, and no test object
    arm: Floats  #: an arm alone
    upright: Floats  #: the head is up
    back: Floats  #: (5): the back lies right, down, left, up, across the plane
    parts: Floats  #: (2, rows of cells, columns of cells): body, lung


class Network:
    def __init__(self, path: Path) -> None:
        # Its official builds send usage data to Microsoft, unless this is set before the import.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the images are small, so several are read at once instead
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False  # memory stays flat
        try:
            self._session = onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no other base
            raise ValueError(f"{path} is no usable network: {error}") from error
        metadata = self._session.get_modelmeta().custom_metadata_map
        version = metadata.get(FORMAT_KEY)
        if version not in ("1", FORMAT_VERSION):
            raise ValueError(
                f"{path} has format {version}; this release reads formats 1 and {FORMAT_VERSION}"
            )
        try:
            stored = FORMAT_1_CALIBRATION.read_text() if version == "1" else metadata[CALIBRATION_KEY]
            self.calibration = Calibration.from_json(stored)
        except (ValueError, TypeError, KeyError) as error:
            raise ValueError(f"{path} has no usable calibration: {error!r}") from error

    def read(self, images: Sequence[Floats], axial: bool) -> list[Outputs]:
        """The outputs for each of several results of `channels` that have one shape.

        Their number is even: one of the network's twins reads the first half, and the other the second.
        """
        prefix = "axial_" if axial else "rows_"
        names = [output.name for output in self._session.get_outputs() if output.name.startswith(prefix)]
        found = dict(zip(names, self._session.run(names, {"image": np.stack(images)}), strict=True))
        found.setdefault(f"{prefix}arm", np.full(len(images), _NO_LOGIT))
        columns = (found[prefix + field.name] for field in fields(Outputs))
        return [Outputs(*values) for values in zip(*columns, strict=True)]
