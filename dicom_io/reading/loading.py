"""The images of one scan, decoded."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pydicom.uid import MRImageStorage

from algorithms.geometry import Floats, Slice
from dicom_io.reading.declared import read_declared
from dicom_io.reading.limits import UnreadableError
from dicom_io.reading.objects import DAMAGED, DicomObject, read_object
from dicom_io.reading.parsing import parse_header, refusing
from dicom_io.reading.pixels import Decoder, check_size, decode
from dicom_io.reading.signal import to_signal, zero_the_air
from dicom_io.scan import Scan, Source


def refusal(path: Path, cause: object) -> str:
    return f"{path}: {cause}."


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except UnreadableError as error:
        raise UnreadableError(refusal(path, error)) from error


def load_scan(files: Sequence[Path | DicomObject], decoder: Decoder = decode) -> Scan:
    """Read one group of `group_scans`. Raises UnreadableError, which names the file and the cause.

    One unreadable image refuses the scan, since an answer from the rest would pass for the whole.
    """
    images = _images(files)
    first = images[0]
    if len({(image.facts.patient_key, image.facts.study_instance_uid) for image in images}) > 1:
        raise UnreadableError("The images belong to several patients or studies.")
    check_size(
        f"The scan of {first.path}",
        sum(image.facts.frames for image in images),
        sum(image.facts.pixels for image in images),
    )
    slices, sources = _decode_all(images, decoder)
    if not slices:
        raise UnreadableError(refusal(first.path, "its scan has only phase, real or imaginary images"))
    with _naming(first.path), refusing(DAMAGED), first.path.open("rb") as file:
        header = parse_header(file)
        declared = read_declared(header.elements)
    return Scan(
        header=header.dataset(),
        slices=tuple(slices),
        sources=tuple(sources),
        declared=declared,
        study_instance_uid=first.facts.study_instance_uid,
        series_instance_uids=tuple(dict.fromkeys(image.facts.series_instance_uid for image in images)),
        frame_of_reference_uid=first.facts.frame_of_reference_uid or None,
    )


def _images(files: Sequence[Path | DicomObject]) -> list[DicomObject]:
    """Each MR image once, in an order that does not depend on file names or on the order of arrival."""
    objects = []
    for file in files:
        if isinstance(file, Path):
            with _naming(file):
                file = read_object(file)
        objects.append(file)
    images = [each for each in objects if each.facts.kind == "mr_image"]
    sound = {
        (image.facts.series_instance_uid, image.facts.sop_instance_uid) for image in images if image.frames
    }
    for each in images or objects:
        if each.facts.problem and (each.facts.series_instance_uid, each.facts.sop_instance_uid) not in sound:
            raise UnreadableError(refusal(each.path, each.facts.problem))
    if not images:
        raise UnreadableError("There are no files to read.")
    # Careless anonymisers give every image one UID, so a copy must also lie in the same place.
    unique = {
        (
            facts.series_number or 0,
            facts.series_instance_uid,
            facts.instance_number or 0,
            facts.sop_instance_uid,
            tuple((frame.origin_mm, frame.across, frame.down) for frame in image.frames),
        ): image
        for image in images
        if not (facts := image.facts).problem
    }
    return [unique[key] for key in sorted(unique)]


def _decode_all(images: Sequence[DicomObject], decoder: Decoder) -> tuple[list[Slice], list[Source]]:
    slices, sources = [], []
    series: dict[tuple[str, bool], list[Floats]] = defaultdict(list)
    for image in images:
        facts, layout = image.facts, image.layout
        if layout is None or not any(frame.magnitude for frame in image.frames):
            continue
        uids = facts.series_instance_uid, facts.sop_class_uid, facts.sop_instance_uid
        with _naming(image.path):
            stored = decoder(image.path, layout)
            for index, frame in enumerate(image.frames):
                if frame.magnitude:
                    pixels = to_signal(stored[index], frame, layout.inverted)
                    geometry = frame.origin_mm, frame.across, frame.down, frame.spacing_mm, frame.thickness_mm
                    slices.append(Slice(pixels, *geometry))
                    sources.append(
                        Source(*uids, None if facts.sop_class_uid == MRImageStorage else index + 1)
                    )
                    series[facts.series_instance_uid, layout.inverted].append(pixels)
    for (_, inverted), frames in series.items():
        zero_the_air(frames, inverted)
    return slices, sources
