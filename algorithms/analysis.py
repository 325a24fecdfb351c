"""From slices to a result: the one function that `locate` and the node both call."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from algorithms.body.model import measure_body
from algorithms.geometry import Slice
from algorithms.joining import contradicts, join
from algorithms.network.detector import NO_FIT, detect
from algorithms.network.runtime import Network
from algorithms.paper import eigenslices, tracker
from algorithms.paper.finding import Finding
from algorithms.positions import POSITIONS, detected_position, entry_of, posture_of
from algorithms.result import Anatomy, Declared, Position, Result
from algorithms.stack import Stack, build_stack

SHIPPED_MODELS = Path(__file__).parent / "models"
NETWORK_FILE = "network.onnx"
MAX_EXTENT_MM = 3000.0  # no table travels further


@dataclass(frozen=True)
class Models:
    network: Network
    eigenslices: eigenslices.Eigenslices
    fingerprint: str  #: changes with the weights


def load_models(folder: Path | None = None) -> Models:
    """The models in `folder`, and the shipped one for each that it lacks. Raises ValueError if unusable."""
    names = (NETWORK_FILE, eigenslices.FILE_NAME)
    own = {name: folder / name for name in names if folder and (folder / name).is_file()}
    if folder and not own:
        raise ValueError(f"{folder} holds neither {' nor '.join(names)}")
    network, classes = (own.get(name, SHIPPED_MODELS / name) for name in names)
    try:
        fingerprint = hashlib.sha256(network.read_bytes() + classes.read_bytes()).hexdigest()[:12]
    except OSError as error:
        raise ValueError(f"A model cannot be read: {error}") from error
    return Models(Network(network), eigenslices.load(classes), fingerprint)


def analyse(
    slices: Sequence[Slice], declared: Declared, models: Models, coil_length_mm: float = 600.0
) -> Result:
    corners = np.concatenate([image.corners_mm for image in slices])
    if np.ptp(corners, axis=0).max() > MAX_EXTENT_MM:
        reason = f"The images spread over more than {MAX_EXTENT_MM / 1000:.0f} m: their geometry is wrong."
        return _undetermined(reason, declared)
    stack = build_stack(slices)
    anatomy = find_anatomy(slices, stack, declared, models)
    if isinstance(anatomy, str):
        return _undetermined(anatomy, declared)
    body = measure_body(stack, anatomy, declared, coil_length_mm) if stack else None
    return Result("located", None, _position(anatomy, declared.position), anatomy, body)


def find_anatomy(
    slices: Sequence[Slice], stack: Stack | None, declared: Declared, models: Models
) -> Anatomy | str:
    """What the pixels show, or why nothing can be said."""
    finding = tracker.locate(stack, models.eigenslices, declared) if stack else Finding()
    detection = detect(slices, stack, models.network, vouched=finding.headward is not None)
    if detection.reason:
        return detection.reason
    if contradicts(detection, finding):
        return "The two detectors disagree on the end at which the head lies."
    anatomy = join(detection, finding, slices)
    return anatomy if anatomy.regions else NO_FIT


def _undetermined(reason: str, declared: Declared) -> Result:
    return Result("undetermined", reason, Position(declared.position, reason=reason))


def _position(anatomy: Anatomy, declared: str | None) -> Position:
    """Each half of the position on which all turns of the body agree that the images leave open."""
    if declared not in POSITIONS:
        cause = "is none of the eight that can be checked" if declared else "is empty"
        return Position(declared, reason=f"The declared Patient Position {cause}.")
    heads = [anatomy.headward] if anatomy.headward else [1, -1]
    backs = [anatomy.backward] if anatomy.backward else [(0.0, 1.0, 0.0), (0.0, -1.0, 0.0)]
    possible = [detected_position(declared, head, back) for head in heads for back in backs]
    entries, postures = ({half(position) for position in possible} for half in (entry_of, posture_of))
    entry = entry_of(possible[0]) if len(entries) == 1 else None
    posture = posture_of(possible[0]) if len(postures) == 1 else None
    reasons = [] if entry else ["The images do not show surely at which end the head lies."]
    if not anatomy.backward:
        trunk = any(region.name in ("chest", "abdomen", "pelvis") for region in anatomy.regions)
        reasons.append(
            "The images do not show surely on which side the back lies."
            if trunk
            else "A head or limb can roll on its own, and the trunk is not in view."
        )
    return Position(declared, entry, posture, " ".join(reasons) or None)
