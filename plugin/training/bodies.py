"""Reading folders in the bodies format: NIfTI volumes, listed with their levels in `bodies.jsonl`."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, cast

import nibabel
import numpy as np
from pydantic import BaseModel, FiniteFloat, ValidationError

from algorithms.geometry import PLANES, Floats, Plane, Vector, vector
from algorithms.result import LandmarkName


class Entry(BaseModel, frozen=True):
    """One line of the list. Levels are in mm above the centre of the lowest slice."""

    id: str
    subject: str
    kind: Literal["ct", "mr"]
    levels_mm: dict[LandmarkName, FiniteFloat] = {}
    rough_levels_mm: dict[LandmarkName, FiniteFloat] = {}
    planes: tuple[Plane, ...] = PLANES


@dataclass(frozen=True, eq=False)
class Volume:
    """`voxels[z, y, x]` with x to the left, y to the back and z to the head."""

    entry: Entry
    voxels: Floats  #: Hounsfield units, or MR with its 99.5th percentile at 1000
    mask: Floats | None  #: 1 body, 2 lung
    spacing_mm: Vector  #: along x, y, z


def read_entries(listing: Path) -> list[Entry]:
    entries = []
    for number, line in enumerate(listing.read_text(encoding="utf-8-sig").splitlines(), 1):
        try:
            entries += [Entry.model_validate(json.loads(line))] if line.strip() else []
        except (json.JSONDecodeError, ValidationError) as error:
            raise ValueError(f"{listing}, line {number}: {error}") from error
    return entries


def read_volume(folder: Path, entry: Entry) -> Volume:
    voxels, spacing = _read_nifti(folder / f"{entry.id}.nii.gz")
    mask = folder / f"{entry.id}.mask.nii.gz"
    return Volume(entry, voxels, _read_nifti(mask)[0] if mask.exists() else None, spacing)


def read_bodies(folders: Sequence[Path], leave_out: Collection[str] = ()) -> Iterator[Volume]:
    """Every volume in the folders whose subject is not left out."""
    for folder in folders:
        for entry in read_entries(folder / "bodies.jsonl"):
            if entry.subject not in leave_out:
                yield read_volume(folder, entry)


def _read_nifti(path: Path) -> tuple[Floats, Vector]:
    image = cast(Any, nibabel).as_closest_canonical(nibabel.load(path))
    voxels = image.get_fdata(dtype=np.float32)[::-1, ::-1].T
    return np.ascontiguousarray(voxels), vector(image.header.get_zooms())
