"""The few real localizers that are trained on."""

from collections.abc import Iterator
from pathlib import Path

from dicom_io.reading import load_scan
from plugin.training.cases import Case, Label

#: The series that take part, with model-labelled levels along their header's z.
#: All other series stay out of every training.
LABELS = (
    Label(
        id="siemens-essenza-knee-ffs-jpegll",
        subject="knee localizer",
        part="knee localizer",
        regions=("thigh", "lower_leg"),
        levels_mm={"knee": 2},
    ),
    Label(
        id="x-hitachi-airis-lumbar-jis",
        subject="lumbar series",
        part="lspine",
        regions=("abdomen",),
        rough_levels_mm={"lung_base": 165, "hip": -155},
    ),
    Label(id="ge-premier-phantom-hfs", subject="GE phantom"),
)


def read_localizers(folder: Path) -> Iterator[Case]:
    for label in LABELS:
        yield Case(label, load_scan(sorted((folder / label.id).iterdir())).slices)
