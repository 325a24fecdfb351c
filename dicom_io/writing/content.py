"""SR content items (PS3.3 C.17.3), one function for each value type that the reports use."""

from collections.abc import Iterable
from typing import Any

from pydicom.uid import generate_uid

from algorithms.geometry import Vector
from dicom_io.writing import codes
from dicom_io.writing.codes import Code
from dicom_io.writing.encoding import Attributes

CONTAINS = "CONTAINS"
MODIFIER = "HAS CONCEPT MOD"
CONTEXT = "HAS OBS CONTEXT"


def text(name: Code, value: str, relationship: str = CONTAINS) -> Attributes:
    return _item("TEXT", name, relationship, TextValue=value)


def code(name: Code, value: Code, relationship: str = CONTAINS) -> Attributes:
    return _item("CODE", name, relationship, ConceptCodeSequence=value.sequence)


def uid(name: Code, value: str, relationship: str = CONTAINS) -> Attributes:
    return _item("UIDREF", name, relationship, UID=value)


def number(name: Code, value: float, unit: Code, decimals: int = 1) -> Attributes:
    measured = {"NumericValue": f"{value:z.{decimals}f}", "MeasurementUnitsCodeSequence": unit.sequence}
    return _item("NUM", name, CONTAINS, MeasuredValueSequence=[measured])


def patient_point(point_mm: Vector, frame_of_reference_uid: str) -> Attributes:
    return _item(
        "SCOORD3D",
        codes.IMAGE_REGION,
        CONTAINS,
        GraphicType="POINT",
        GraphicData=tuple(map(float, point_mm)),
        ReferencedFrameOfReferenceUID=frame_of_reference_uid,
    )


def image_point(row: float, column: float, image: Attributes) -> Attributes:
    """A point given by array indices, which count from a pixel's centre. SCOORD counts from its corner."""
    return _item(
        "SCOORD",
        codes.IMAGE_REGION,
        CONTAINS,
        GraphicType="POINT",
        GraphicData=(column + 0.5, row + 0.5),
        ContentSequence=[_item("IMAGE", codes.SOURCE, "SELECTED FROM", ReferencedSOPSequence=[image])],
    )


def container(name: Code, items: Iterable[Attributes], template: str | None = None) -> Attributes:
    item = _item("CONTAINER", name, CONTAINS, ContinuityOfContent="SEPARATE", ContentSequence=list(items))
    if template is None:
        return item
    return {**item, "ContentTemplateSequence": [{"MappingResource": "DCMR", "TemplateIdentifier": template}]}


def group(title: str, items: Iterable[Attributes], template: str = "1501") -> Attributes:
    """A measurement group: TID 1501, or TID 1410 when it holds a point."""
    tracking = text(codes.TRACKING_NAME, title, CONTEXT), uid(codes.TRACKING_UID, generate_uid(None), CONTEXT)
    return container(codes.GROUP, [*tracking, *items], template)


def _item(value_type: str, name: Code, relationship: str, **value: Any) -> Attributes:
    head = {"RelationshipType": relationship, "ValueType": value_type}
    return {**head, "ConceptNameCodeSequence": name.sequence, **value}
