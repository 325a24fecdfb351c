"""From the directions of head and back in the images to the patient's position."""

from algorithms.positions import POSITIONS, detected_position, entry_of, posture_of
from algorithms.result import Anatomy, Declared, Position


def check_position(anatomy: Anatomy, values: Declared) -> Position:
    """Each half of the position on which all turns of the body agree that the images leave open."""
    declared = values.position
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
