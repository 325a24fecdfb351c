"""From the files of one scan to its result: the one path that `locate` and the node both take."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from algorithms.analysis import analyse
from algorithms.anatomy import Models
from algorithms.result import Result
from dicom_io.reading import DicomObject, load_scan
from dicom_io.scan import Scan
from dicom_io.writing import Options, Outputs, Revision, write_outputs


@dataclass(frozen=True)
class Analysis:
    scan: Scan
    result: Result
    model_fingerprint: str

    def write(self, folder: Path, options: Options, revision: Revision | None = None) -> Outputs:
        return write_outputs(
            self.scan,
            self.result,
            folder,
            model_fingerprint=self.model_fingerprint,
            revision=revision,
            options=options,
        )


def analyse_files(
    files: Sequence[Path | DicomObject], models: Models, coil_length_mm: float
) -> Analysis:
    """Raises UnreadableError, whose message names the file and the cause, when the scan is refused."""
    scan = load_scan(files)
    return Analysis(scan, analyse(scan.slices, scan.declared, models, coil_length_mm), models.fingerprint)
