"""Draw the manual's pictures again, from the simulated patient: python docs/images/draw.py"""

import tempfile
from datetime import datetime
from pathlib import Path

from PIL import Image

from algorithms.analysis import analyse
from algorithms.anatomy import load_models
from algorithms.simulation.patient import simulated_scan
from dicom_io.reading import load_scan
from dicom_io.simulated import mr_datasets, save_datasets
from dicom_io.writing import Revision
from dicom_io.writing.outputs import write_outputs

HERE = Path(__file__).parent
REVISION = Revision(time=datetime(2026, 1, 1, 12))  # fixed, so that only a real change alters a file
#: The kind of localizer, how the patient lies although HFS is typed, the typed kg, and the pictures to keep.
SCANS = (
    (
        "prescan",
        "HFS",
        70,
        {"summary": "summary", "landmark-lung_base": "landmark", "body": "body", "sar": "sar"},
    ),
    ("three_plane", "FFS", 70, {"summary": "mismatch"}),
    ("three_plane", "HFS", 8, {"summary": "weight"}),
    ("test_object", "HFS", 70, {"summary": "not-checked"}),
)


def main():
    models = load_models()
    for kind, actual, weight_kg, names in SCANS:
        typed = {"PatientWeight": weight_kg, "PatientSize": 1.7, "PatientAge": "045Y"}
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            datasets = mr_datasets(simulated_scan(kind, actual=actual).slices, **typed)
            scan = load_scan(save_datasets(datasets, folder / "source"))
            result = analyse(scan.slices, scan.declared, models)
            write_outputs(scan, result, folder, model_fingerprint=models.fingerprint, revision=REVISION)
            for written, name in names.items():
                with Image.open(folder / f"{written}.png") as picture:
                    picture.save(HERE / f"{name}.png", optimize=True)
            print(kind, actual, *result.verdicts.values())


if __name__ == "__main__":
    main()
