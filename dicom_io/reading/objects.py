"""One DICOM object as its header describes it."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from pathlib import Path

from pydicom import config, uid

from dicom_io.reading.declared import acquired_at
from dicom_io.reading.elements import Elements
from dicom_io.reading.frames import Frame, read_frames
from dicom_io.reading.header import ImageHeader, Kind
from dicom_io.reading.limits import NotDicomError, UnreadableError
from dicom_io.reading.parsing import Header, parse_header, refusing
from dicom_io.reading.pixels import Layout, read_layout
from dicom_io.scan import PRODUCT

MR_IMAGE_CLASSES = (uid.MRImageStorage, uid.EnhancedMRImageStorage, uid.LegacyConvertedEnhancedMRImageStorage)
DAMAGED = "its header is damaged"


@dataclass(frozen=True, slots=True)
class DicomObject:
    """Small enough to keep for every file of a large folder. Only a sound MR image has frames."""

    path: Path
    facts: ImageHeader
    layout: Layout | None
    frames: tuple[Frame, ...]


def read_object(path: Path) -> DicomObject:
    """Raises UnreadableError for a file so damaged that it tells nothing; lesser faults are a `problem`."""
    with refusing(DAMAGED), path.open("rb") as file:
        return DicomObject(path, *_describe(parse_header(file)))


def read_header(data: bytes) -> ImageHeader:
    """The header of a DICOM file that is held in memory. Raises as `read_object` does."""
    with refusing(DAMAGED):
        return _describe(parse_header(BytesIO(data)))[0]


def _describe(header: Header) -> tuple[ImageHeader, Layout | None, tuple[Frame, ...]]:
    top = header.elements
    sop_class = top.text("SOPClassUID") or header.meta.text("MediaStorageSOPClassUID")
    if not (sop_class or header.has_preamble or header.pixel_data):
        raise NotDicomError("it is not a DICOM file")
    if not sop_class:
        raise UnreadableError("it is truncated, or has no SOP Class UID")
    kind, problem = _classify(sop_class, top)
    layout = None
    frames: tuple[Frame, ...] = ()
    if kind == "mr_image":
        try:
            with refusing(DAMAGED):
                layout = read_layout(header)
                frames = read_frames(top, layout.frames)
        except UnreadableError as error:
            layout, problem = None, str(error)
    z_ranges = [frame.z_range_mm(layout.rows, layout.columns) for frame in frames] if layout else []
    facts = ImageHeader(
        kind=kind,
        problem=problem,
        sop_class_uid=sop_class,
        sop_instance_uid=top.text("SOPInstanceUID"),
        study_instance_uid=top.text("StudyInstanceUID"),
        series_instance_uid=top.text("SeriesInstanceUID"),
        frame_of_reference_uid=top.text("FrameOfReferenceUID"),
        patient_key=_patient_key(top),
        patient_position=top.text("PatientPosition").upper(),
        accession_number=top.text("AccessionNumber"),
        study_description=top.text("StudyDescription"),
        body_part=top.text("BodyPartExamined"),
        manufacturer=top.text("Manufacturer"),
        model_name=top.text("ManufacturerModelName"),
        over_limit="the limit is" in (problem or ""),
        echo_planar="EP" in top.text("ScanningSequence"),
        places=tuple(frame.place for frame in frames),
        station_name=top.text("StationName"),
        series_number=_integer(top, "SeriesNumber"),
        instance_number=_integer(top, "InstanceNumber"),
        series_description=top.text("SeriesDescription"),
        protocol_name=top.text("ProtocolName"),
        image_type=top.text("ImageType"),
        echo_time_ms=top.number("EchoTime"),
        acquired_at=acquired_at(top),
        frames=len(frames),
        pixels=layout.pixels if layout else 0,
        planes=tuple(sorted({frame.plane for frame in frames})),
        pixel_mm=min((min(frame.spacing_mm) for frame in frames), default=None),
        thickness_mm=frames[0].thickness_mm if frames else None,
        z_range_mm=(min(z_ranges)[0], max(high for _, high in z_ranges)) if z_ranges else None,
    )
    return facts, layout, frames


def _classify(sop_class: str, top: Elements) -> tuple[Kind, str | None]:
    modality = top.text("Modality")
    if sop_class in MR_IMAGE_CLASSES and modality in ("MR", "OT", ""):
        photometric = top.text("PhotometricInterpretation")
        if (top.unsigned("SamplesPerPixel") or 1) > 1 or photometric == "PALETTE COLOR":
            return "other", "it is a colour image, not a grey MR image"
        return "mr_image", None
    if top.text("Manufacturer").casefold() == PRODUCT.casefold():
        return "own_output", f"it is a result that {PRODUCT} wrote, not an MR image"
    if sop_class in MR_IMAGE_CLASSES:
        return "foreign_image", f"its Modality is {modality[:16]!r}, not MR"
    name = _class_name(sop_class)
    foreign = "Image Storage" in name and not any(word in name for word in ("Secondary Capture", "MR "))
    return "foreign_image" if foreign else "other", f"it is {name}, not an MR image"


@lru_cache(maxsize=64)
def _class_name(sop_class: str) -> str:
    name = uid.UID(sop_class, config.IGNORE).name
    return "of a private or unknown SOP class" if name == sop_class else name


def _patient_key(top: Elements) -> str:
    name = "=".join(group.rstrip("^ ") for group in top.text("PatientName").split("=")).rstrip("=")
    identity = top.text("PatientID"), top.text("IssuerOfPatientID"), name, top.text("PatientBirthDate")
    return hashlib.sha256(repr(identity).encode()).hexdigest()[:32]


def _integer(top: Elements, keyword: str) -> int | None:
    value = top.number(keyword)
    return int(value) if value is not None and abs(value) < 2**31 else None
