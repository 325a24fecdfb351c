"""The exams of `exams.jsonl`, rebuilt as DICOM data sets from what their headers said."""

import json
from datetime import datetime, timedelta

import numpy as np
from pydicom.uid import generate_uid
from pynetdicom.dsutils import encode

from algorithms.geometry import Slice
from dicom_io.simulated import mr_datasets
from tests.integration.harness import PLANES

SMALL = 16  # pixels a side, for an image whose content does not matter
RADIAL_TILTS = 6


def read_exams(shared):
    return [json.loads(line) for line in (shared / "exams.jsonl").read_text().splitlines()]


def rebuild(exam, paint=None):
    """Yield each image of an exam as encoded bytes. A series' UID ends in its number.

    `paint(slice)` gives the pixels of a localizer, which then has its true matrix.
    """
    study, start = generate_uid(None)[:40], datetime.now().replace(hour=9)
    common = {key: exam[key] for key in ("Manufacturer", "StudyDescription", "BodyPartExamined")}
    common |= {"StudyInstanceUID": study, "FrameOfReferenceUID": f"{study}.0", "PatientID": exam["id"]}
    for entry in exam["series"]:
        shape = entry["matrix"] if paint and entry["localizer"] else (SMALL, SMALL)
        places, types = list(_places(entry, shape)), entry["image_types"]
        time = None if entry["start_s"] is None else f"{start + timedelta(seconds=entry['start_s']):%H%M%S}"
        [image] = mr_datasets(
            places[:1],
            exam["PatientPosition"],
            **common,
            AccessionNumber=exam["id"][:16],
            SeriesInstanceUID=f"{study}.{entry['number']}",
            SeriesNumber=entry["number"],
            SeriesDescription=entry["description"],
            ProtocolName=entry["protocol"],
            MRAcquisitionType=entry["acquisition"],
            SeriesTime=time,
        )
        for number in range(entry["images"]):
            place = places[number % len(places)]
            image.InstanceNumber, image.SOPInstanceUID = number + 1, f"{image.SeriesInstanceUID}.{number + 1}"
            image.ImageType = types[number * len(types) // entry["images"]].split("\\")
            image.ImagePositionPatient = [round(float(each), 3) for each in place.origin_mm]
            image.ImageOrientationPatient = [round(float(each), 6) for each in (*place.across, *place.down)]
            if paint and entry["localizer"]:
                image.PixelData = paint(place).astype("<u2").tobytes()
            yield encode(image, False, True)


def _places(entry, shape):
    """Stacks about the isocentre, or slices that turn about z where each has a tilt of its own."""
    pixel_mm, thickness_mm = entry["pixel_mm"] or 1.0, entry["thickness_mm"] or 5.0
    counts = {
        name: round(count * entry["places"] / entry["images"]) for name, count in entry["planes"].items()
    }
    geometry = [
        (
            *PLANES.get(name, PLANES["axial"]),
            (number - (count - 1) / 2) * thickness_mm * (2 if count < 9 else 1),
        )
        for name, count in counts.items()
        for number in range(max(count, 1))
    ]
    if entry["tilts"] >= max(RADIAL_TILTS, entry["places"]):
        angles = np.linspace(0, np.pi, entry["tilts"], endpoint=False)
        geometry = [((np.cos(angle), np.sin(angle), 0), (0, 0, -1), 0) for angle in angles]
    for across, down, offset_mm in geometry or [(*PLANES["axial"], 0)]:
        half_mm = (np.multiply(across, shape[1]) + np.multiply(down, shape[0])) * pixel_mm / 2
        origin_mm = tuple(np.cross(across, down) * offset_mm - half_mm)
        yield Slice(np.ones(shape, np.float32), origin_mm, across, down, (pixel_mm, pixel_mm), thickness_mm)
