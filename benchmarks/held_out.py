"""The network as it was before it saw the calibration and test people. Accuracy is measured with it."""

from pathlib import Path

HELD_OUT_MODELS = Path(__file__).with_name("held-out")
