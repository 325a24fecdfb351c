"""Reading folders of real MR as acquired: `cases.jsonl`, and a NIfTI file `ID/N.nii.gz` for each stack."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, FiniteFloat

from algorithms.geometry import Slice
from algorithms.result import LandmarkName, RegionName
from dicom_io.reading.volumes import load_volume
from plugin.training.bodies import read_listing

LISTING = "cases.jsonl"


class Label(BaseModel, frozen=True):
    """One line of the list. Levels are z in the files' coordinates, which are anatomically right."""

    id: str
    subject: str
    part: str = ""  #: what was examined; rare parts are drawn more often
    use: Literal["train", "check"] = "train"  #: a case marked "check" is never trained on
    regions: tuple[RegionName, ...] = ()  #: clearly in view; none for a test object
    levels_mm: dict[LandmarkName, FiniteFloat] = {}
    rough_levels_mm: dict[LandmarkName, FiniteFloat] = {}


@dataclass(frozen=True, eq=False)
class Case:
    """Slices with the head towards +z and the back towards +y."""

    label: Label
    slices: tuple[Slice, ...]


def read_labels(folder: Path) -> list[Label]:
    return read_listing(folder / LISTING, Label)


def read_case(folder: Path, label: Label) -> Case:
    os.environ.setdefault("ITK_NIFTI_SFORM_PERMISSIVE", "1")  # a stack may be slightly sheared
    files = sorted((folder / label.id).glob("*.nii.gz"))
    return Case(label, tuple(image for path in files for image in load_volume(path).slices))
