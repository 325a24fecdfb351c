"""A site's own DICOM localizers, each taken to lie as its header declares."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from algorithms.imaging.averaging import coarsened
from algorithms.positions import POSITIONS
from dicom_io.reading import DicomObject, UnreadableError, load_scan
from dicom_io.reading.files import find_files
from dicom_io.reading.sorting import identify, sort_files
from plugin.training.network.labelled import Labelled
from plugin.training.network.sheets import SHEET_PIXEL_MM
from plugin.training.trials import Trial


@dataclass(frozen=True)
class Site:
    """The scans in a folder. Their pixels are read one scan at a time."""

    scans: list[list[DicomObject]]
    passed_over: Counter[str]  #: how many files, by the cause

    @classmethod
    def of(cls, folder: Path) -> "Site":
        sorting = sort_files(map(identify, find_files([folder])))
        causes = sorting.skipped + Counter(file.cause for file in sorting.refused)
        return cls(sorting.groups, causes)

    def trials(self) -> Iterator[Trial]:
        """Each scan that can serve, named by its first file. Patients are numbered as they appear."""
        patients: dict[str, int] = {}
        for files in list(self.scans):
            try:
                scan = load_scan(files)
            except UnreadableError:
                self._pass_over(files, "unreadable")
                continue
            if scan.declared.position not in POSITIONS or scan.declared.quadruped:
                self._pass_over(files, "declared in none of the eight positions")
                continue
            number = patients.setdefault(
                str(scan.header.get("PatientID") or scan.origin.study_instance_uid), len(patients)
            )
            slices = [coarsened(image, SHEET_PIXEL_MM) for image in scan.slices]
            yield Trial(files[0].name, Labelled("site", str(number), "mr", {}, frozenset()), slices)

    def _pass_over(self, files: list[DicomObject], cause: str) -> None:
        self.scans.remove(files)
        self.passed_over[cause] += len(files)
