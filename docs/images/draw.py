"""Draw the manual's pictures again, from the simulated patient: python docs/images/draw.py"""

import tempfile
from datetime import datetime
from pathlib import Path

from PIL import Image

from algorithms.anatomy import load_models
from algorithms.simulation.patient import simulated_scan
from dicom_io.simulated import mr_datasets, save_datasets
from dicom_io.writing import Options, Revision
from plugin.pipeline import analyse_files

HERE = Path(__file__).parent
REVISION = Revision(time=datetime(2026, 1, 1, 12))  # fixed, so that only a real change alters a file
#: The kind of localizer, how the patient lies although HFS is typed, and the pictures to keep.
SCANS = (
    (
        "prescan",
        "HFS",
        {"summary": "summary", "landmark-lung_base": "landmark", "body": "body", "sar": "sar"},
    ),
    ("three_plane", "FFS", {"summary": "mismatch"}),
    ("test_object", "HFS", {"summary": "not-checked"}),
)


def main():
    models = load_models()
    for kind, actual, names in SCANS:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            files = save_datasets(mr_datasets(simulated_scan(kind, actual=actual).slices), folder / "source")
            analysis = analyse_files(files, models, coil_length_mm=600.0)
            analysis.write(folder, Options(), REVISION)
            for written, name in names.items():
                with Image.open(folder / f"{written}.png") as picture:
                    picture.save(HERE / f"{name}.png", optimize=True)
            print(kind, actual, analysis.result.position)


if __name__ == "__main__":
    main()
