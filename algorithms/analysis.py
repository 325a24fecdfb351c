"""From slices to a result: the one function that `locate` and the node both call."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from algorithms.geometry import Slice
from algorithms.result import Declared, Position, Result

SHIPPED_MODELS = Path(__file__).parent / "models"


@dataclass(frozen=True)
class Models:
    fingerprint: str  #: changes with the weights


def load_models(folder: Path | None = None) -> Models:
    """The models in `folder`, and the shipped one for each that it lacks. Raises ValueError if unusable."""
    return Models(fingerprint="none")


def analyse(slices: Sequence[Slice], declared: Declared, models: Models) -> Result:
    return Result("undetermined", "No detector is installed.", Position(declared.position))
