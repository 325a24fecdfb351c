"""A result as a measurement report (TID 1500), whose text alone tells the answer."""

from collections.abc import Iterator

import numpy as np
from pydicom.uid import Comprehensive3DSRStorage, ComprehensiveSRStorage

from algorithms.body.result import ADVICE, Body, Check
from algorithms.result import Landmark, Region
from dicom_io.scan import PRODUCT, Source
from dicom_io.writing import codes, content, wording
from dicom_io.writing.content import CONTEXT, MODIFIER, code, number, text
from dicom_io.writing.context import OutputContext
from dicom_io.writing.encoding import Attributes
from dicom_io.writing.filing import is_valid_uid
from dicom_io.writing.identity import VERSION, derived_uid
from dicom_io.writing.sources import by_series, can_refer_to, image_reference

REPORT_SERIES_NUMBER = 9902


def report(context: OutputContext, series_uid: str, instance_uid: str, *, simple: bool = False) -> Attributes:
    """A Comprehensive 3D SR or, if `simple`, a Comprehensive SR with image coordinates.

    The simple one's UIDs follow from the 3D one's, so one pair of UIDs names the predecessor of both.
    """

    def identified(series: str, instance: str) -> Source:
        if not simple:
            return Source(series, Comprehensive3DSRStorage, instance, None)
        return Source(
            derived_uid("simple", series), ComprehensiveSRStorage, derived_uid("simple", instance), None
        )

    own, earlier = identified(series_uid, instance_uid), context.revision.predecessor
    predecessors = [identified(earlier.series_instance_uid, earlier.sop_instance_uid)] if earlier else []
    references = {
        "CurrentRequestedProcedureEvidenceSequence": by_series(context.scan.sources, "ReferencedSOPSequence"),
        "PredecessorDocumentsSequence": by_series(predecessors, "ReferencedSOPSequence"),
    }
    root = dict(content.container(codes.REPORT, _root_items(context, simple), "1500"))
    del root["RelationshipType"]
    return {
        **context.header(REPORT_SERIES_NUMBER, "report"),
        **root,
        **{
            keyword: [
                {"StudyInstanceUID": context.scan.study_instance_uid, "ReferencedSeriesSequence": series}
            ]
            for keyword, series in references.items()
            if series
        },
        "SOPClassUID": own.sop_class_uid,
        "SOPInstanceUID": own.sop_instance_uid,
        "SeriesInstanceUID": own.series_instance_uid,
        "Modality": "SR",
        "InstanceNumber": context.revision.number,
        "CompletionFlag": "COMPLETE",
        "VerificationFlag": "UNVERIFIED",
        "PerformedProcedureCodeSequence": [],
        "ReferencedPerformedProcedureStepSequence": [],
        "CodingSchemeIdentificationSequence": [
            {"CodingSchemeDesignator": codes.PRIVATE_SCHEME, "CodingSchemeName": f"{PRODUCT} concepts"}
        ],
    }


def _root_items(context: OutputContext, simple: bool) -> Iterator[Attributes]:
    anatomy, body = context.result.anatomy, context.result.body
    yield code(codes.LANGUAGE, codes.ENGLISH, MODIFIER)
    yield code(codes.OBSERVER_TYPE, codes.DEVICE, CONTEXT)
    yield content.uid(codes.DEVICE_UID, context.device_uid, CONTEXT)
    yield text(codes.DEVICE_NAME, PRODUCT, CONTEXT)
    yield code(codes.PROCEDURE, codes.MRI, MODIFIER)
    measurements = [
        text(codes.ALGORITHM_NAME, PRODUCT, MODIFIER),
        text(codes.ALGORITHM_VERSION, VERSION, MODIFIER),
        text(codes.ALGORITHM_PARAMETERS, f"model {context.model_fingerprint}", MODIFIER),
        content.group("Patient position", _position_items(context)),
    ]
    for landmark, index in zip(anatomy.landmarks, context.landmark_slices, strict=True):
        measurements.append(_landmark_group(landmark, _point(context, landmark, index, simple)))
    for region in anatomy.regions:
        measurements.append(content.group(f"Region: {region.name}", _region_items(region, body)))
    if body:
        measurements.append(content.group("Body model", _body_items(body)))
    yield content.container(codes.MEASUREMENTS, measurements)
    yield content.container(codes.EVALUATIONS, _closing_items(context))


def _position_items(context: OutputContext) -> Iterator[Attributes]:
    position, verdict = context.result.position, context.statement
    yield text(codes.CONCLUSION, f"{verdict.headline}. {verdict.finding}")
    for name, sentence in (
        (codes.COMMENT, verdict.swapped),
        (codes.REASON, verdict.reason),
        (codes.RECOMMENDATION, verdict.action),
    ):
        if sentence:
            yield text(name, sentence)
    yield text(codes.TYPED_POSITION, wording.typed_words(position.declared))
    yield code(codes.ENTRY, codes.POSITIONS[position.entry])
    yield code(codes.POSTURE, codes.POSITIONS[position.posture])
    yield code(codes.MISMATCH, codes.ANSWERS[position.mismatch])


def _point(context: OutputContext, landmark: Landmark, index: int, simple: bool) -> Attributes | None:
    """In space if the class and the source allow it, else on the source slice if that can be named."""
    scan = context.scan
    if not simple and scan.frame_of_reference_uid and is_valid_uid(scan.frame_of_reference_uid):
        return content.patient_point(landmark.point_mm, scan.frame_of_reference_uid)
    if not can_refer_to(scan.sources[index]):
        return None
    image = scan.slices[index]
    row, column = image.to_indices(landmark.point_mm)[:2].clip(0, np.subtract(image.pixels.shape, 1))
    return content.image_point(float(row), float(column), image_reference(scan.sources[index]))


def _landmark_group(landmark: Landmark, point: Attributes | None) -> Attributes:
    figures = [
        *zip(codes.COORDINATES, landmark.point_mm, strict=True),
        (codes.UNCERTAINTY, landmark.uncertainty_mm),
    ]
    items = [
        code(codes.FINDING, codes.LANDMARKS[landmark.name]),
        *([point] if point else []),
        *(number(name, value, codes.MILLIMETRE) for name, value in figures),
    ]
    return content.group(f"Landmark: {landmark.name}", items, "1410" if point else "1501")


def _region_items(region: Region, body: Body | None) -> Iterator[Attributes]:
    yield code(codes.FINDING_SITE, codes.REGIONS[region.name], MODIFIER)
    yield number(codes.LOWEST_Z, region.z_mm[0], codes.MILLIMETRE)
    yield number(codes.HIGHEST_Z, region.z_mm[1], codes.MILLIMETRE)
    for figures in body.regions if body else ():
        if figures.name == region.name:
            yield number(
                codes.VOLUME if figures.complete else codes.IMAGED_VOLUME, figures.volume_l, codes.LITRE, 2
            )
            yield number(
                codes.MASS if figures.complete else codes.IMAGED_MASS, figures.mass_kg, codes.KILOGRAM, 2
            )
            if not figures.complete:
                yield text(codes.COMMENT, "Only part of this region was imaged.")


def _body_items(body: Body) -> Iterator[Attributes]:
    yield number(codes.IMAGED_VOLUME, body.imaged_volume_l, codes.LITRE, 2)
    yield number(codes.IMAGED_MASS, body.imaged_mass_kg, codes.KILOGRAM, 2)
    yield number(codes.LUNG_VOLUME, body.lung_volume_l, codes.LITRE, 2)
    yield number(codes.LARGEST_SECTION, body.profile.area_cm2.max(), codes.SQUARE_CENTIMETRE, 0)
    if body.neck_circumference_mm:
        yield number(codes.NECK_CIRCUMFERENCE, body.neck_circumference_mm, codes.MILLIMETRE, 0)
    for estimate, names, unit, decimals in (
        (body.height_m, (codes.HEIGHT, *codes.HEIGHT_INTERVAL), codes.METRE, 3),
        (body.mass_kg, (codes.WEIGHT, *codes.WEIGHT_INTERVAL), codes.KILOGRAM, 1),
    ):
        if estimate:
            for name, value in zip(names, (estimate.value, estimate.low, estimate.high), strict=True):
                yield number(name, value, unit, decimals)
    yield code(codes.CUT, codes.ANSWERS[bool(body.cut_by_field_of_view)])
    yield code(codes.WEIGHT_CONTRADICTED, _contradicted(body.weight_check))
    yield code(codes.SIZE_CONTRADICTED, _contradicted(body.size_check))
    for sentence in (*body.cautions, ADVICE):
        yield text(codes.COMMENT, sentence)


def _contradicted(check: Check) -> codes.Code:
    return codes.ANSWERS[{"contradicted": True, "confirmed": False}.get(check.verdict)]


def _closing_items(context: OutputContext) -> Iterator[Attributes]:
    """The anatomy in sentences, for viewers that show no measurements."""
    result, frame = context.result, context.scan.frame_of_reference_uid
    levels = [
        f"{wording.LANDMARK_WORDS[landmark.name]}: {wording.level_words(landmark)}."
        for landmark in result.anatomy.landmarks
    ]
    sentences = [wording.in_view_words(result), *(levels or ["No landmark was found."])]
    yield text(codes.SUMMARY, " ".join(sentences).strip())
    if result.status == "located":
        named = f", in the frame of reference {wording.printable(frame)}" if frame else ""
        yield text(codes.COMMENT, f"Coordinates are those of the source images (LPS){named}.")
    replaced = " It replaces the earlier report of this scan." if context.revision.predecessor else ""
    yield text(codes.COMMENT, f"{context.stamp}.{replaced}")
    yield text(codes.COMMENT, f"{wording.ADVISORY}.")
