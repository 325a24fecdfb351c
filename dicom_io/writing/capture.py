"""A picture as an RGB Secondary Capture."""

from pydicom.uid import SecondaryCaptureImageStorage, generate_uid

from dicom_io.writing import codes
from dicom_io.writing.context import OutputContext
from dicom_io.writing.encoding import Attributes
from dicom_io.writing.pictures.canvas import Drawing
from dicom_io.writing.sources import by_series, can_refer_to, image_reference
from dicom_io.writing.wording import ADVISORY

CAPTURE_SERIES_NUMBER = 9901


def capture(context: OutputContext, drawing: Drawing, series_uid: str, number: int) -> Attributes:
    """It has no geometry or pixel spacing: a page with text is no slice, and must not be measured."""
    sources = [context.scan.sources[index] for index in drawing.slice_indices]
    purpose = {"PurposeOfReferenceCodeSequence": codes.SOURCE_IMAGE.sequence}
    references = {
        "SourceImageSequence": [{**image_reference(s), **purpose} for s in sources if can_refer_to(s)],
        "ReferencedSeriesSequence": by_series(sources, "ReferencedInstanceSequence"),
    }
    return {
        **context.header(CAPTURE_SERIES_NUMBER, "pictures"),
        **{keyword: items for keyword, items in references.items() if items},
        "SOPClassUID": SecondaryCaptureImageStorage,
        "SOPInstanceUID": generate_uid(None),
        "SeriesInstanceUID": series_uid,
        "InstanceNumber": number,
        "Modality": "OT",
        "ConversionType": "WSD",
        "ImageType": ("DERIVED", "SECONDARY"),
        "DerivationDescription": drawing.title,
        "ImageComments": f"{drawing.title}. {context.statement.headline}. {context.stamp}. {ADVISORY}.",
        "Laterality": "",
        "PatientOrientation": "",
        "BurnedInAnnotation": "NO",  # it asks whether the pixels identify the patient
        "SamplesPerPixel": 3,
        "PhotometricInterpretation": "RGB",
        "PlanarConfiguration": 0,
        "Rows": drawing.image.height,
        "Columns": drawing.image.width,
        "BitsAllocated": 8,
        "BitsStored": 8,
        "HighBit": 7,
        "PixelRepresentation": 0,
        "PixelData": drawing.image.tobytes(),
    }
