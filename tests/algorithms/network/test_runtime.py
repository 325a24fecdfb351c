import os
import subprocess
import sys

import pytest

from algorithms.analysis import analyse
from algorithms.anatomy import NETWORK_FILE, SHIPPED_MODELS, load_models
from algorithms.result import Declared
from algorithms.simulation.patient import simulated_scan


def test_loading_the_network_leaves_no_telemetry_in_the_home_folder(tmp_path):
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    script = "from algorithms.anatomy import load_models; load_models()"
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    assert list(tmp_path.iterdir()) == []


def rewritten(folder, metadata, keep=lambda name: True):
    onnx = pytest.importorskip("onnx", reason="needs the train extra")
    model = onnx.load(SHIPPED_MODELS / NETWORK_FILE)
    for output in [output for output in model.graph.output if not keep(output.name)]:
        model.graph.output.remove(output)
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, folder / NETWORK_FILE)
    return folder


def test_a_network_of_format_1_still_answers(tmp_path):
    """It has the same outputs but for the arm, and no calibration."""
    models = load_models(
        rewritten(tmp_path, {"scoutmark_format": "1"}, lambda name: not name.endswith("_arm"))
    )
    assert not models.network.calibration.fine_pixels
    result = analyse(simulated_scan("three_plane", actual="FFP", seed=3).slices, Declared("HFS"), models)
    assert result.position.possible == ("FFP",)


@pytest.mark.parametrize(("version", "cause"), [("3", "has format 3"), ("2", "no usable calibration")])
def test_a_network_that_cannot_be_judged_is_refused(tmp_path, version, cause):
    with pytest.raises(ValueError, match=cause):
        load_models(rewritten(tmp_path, {"scoutmark_format": version}))
