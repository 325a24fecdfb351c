"""A result as a measurement report (TID 1500), whose text alone tells the answer."""

from highdicom import sr
from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom import Dataset
from pydicom.uid import Comprehensive3DSRStorage, ComprehensiveSRStorage, MRImageStorage

from dicom_io.scan import PRODUCT
from dicom_io.writing import codes, wording
from dicom_io.writing.codes import DCM, LN
from dicom_io.writing.context import OutputContext
from dicom_io.writing.groups import container, measurement_groups, text
from dicom_io.writing.header import REQUIRED, dataset
from dicom_io.writing.identity import VERSION, can_refer_to, derived_uid

REPORT_SERIES_NUMBER = 9902


def report(context: OutputContext, series_uid: str, instance_uid: str, *, simple: bool = False) -> Dataset:
    """A Comprehensive 3D SR or, if `simple`, a Comprehensive SR with image coordinates only.

    The simple one's UIDs follow from the 3D one's, so one pair of UIDs names the predecessor of both.
    """

    def own(uid: str) -> str:
        return derived_uid("simple", uid) if simple else uid

    def known(series: str, sop_class: str, instance: str) -> Dataset:
        uids = {"SeriesInstanceUID": series, "SOPClassUID": sop_class, "SOPInstanceUID": instance}
        return dataset(StudyInstanceUID=header.StudyInstanceUID, **uids)

    header, earlier = context.header(REPORT_SERIES_NUMBER, "report"), context.revision.predecessor
    sop_class = ComprehensiveSRStorage if simple else Comprehensive3DSRStorage
    # highdicom takes the patient from its first evidence. It would decode the name, and may log it.
    blank = known(series_uid, MRImageStorage, instance_uid)
    blank.update(dataset(**dict.fromkeys(REQUIRED)))
    replaced = None
    if earlier:
        replaced = [known(own(earlier.series_instance_uid), sop_class, own(earlier.sop_instance_uid))]
    sources = filter(can_refer_to, context.scan.sources)
    document = (sr.ComprehensiveSR if simple else sr.Comprehensive3DSR)(
        [blank, *(known(s.series_instance_uid, s.sop_class_uid, s.sop_instance_uid) for s in sources)],
        _content(context, simple),
        series_instance_uid=own(series_uid),
        series_number=REPORT_SERIES_NUMBER,
        sop_instance_uid=own(instance_uid),
        instance_number=context.revision.number,
        is_complete=True,
        previous_versions=replaced,
        coding_schemes=[CodingSchemeIdentificationItem(codes.PRIVATE_SCHEME, f"{PRODUCT} concepts")],
    )
    document.update(header)
    evidence = document.CurrentRequestedProcedureEvidenceSequence[0].ReferencedSeriesSequence
    del evidence[0], document.PreliminaryFlag  # the blank; and no reader will make the report final
    if not evidence:
        del document.CurrentRequestedProcedureEvidenceSequence
    return document


def _content(context: OutputContext, simple: bool) -> Dataset:
    device = sr.DeviceObserverIdentifyingAttributes(context.device_uid, PRODUCT)
    algorithm = sr.AlgorithmIdentification(PRODUCT, VERSION, [f"model {context.model_fingerprint}"])
    items = [
        *sr.LanguageOfContentItemAndDescendants(sr.CodedConcept("en", "RFC5646", "English")),
        *sr.ObserverContext(DCM.Device, device),
        sr.CodeContentItem(DCM.ProcedureReported, LN.MRIUnspecifiedBodyRegion, "HAS CONCEPT MOD"),
        container(DCM.ImagingMeasurements, [*algorithm, *measurement_groups(context, in_space=not simple)]),
        container(codes.EVALUATIONS, _closing_items(context)),
    ]
    root = container(DCM.ImagingMeasurementReport, items, "1500")
    del root.RelationshipType
    return root


def _closing_items(context: OutputContext) -> list[sr.ContentItem]:
    """The anatomy in sentences, for viewers that show no measurements."""
    result, frame = context.result, context.scan.origin.frame_of_reference_uid
    levels = [
        f"{wording.LANDMARK_WORDS[landmark.name]}: {wording.level_words(landmark)}."
        for landmark in result.anatomy.landmarks
    ]
    summary = " ".join([wording.in_view_words(result), *(levels or ["No landmark was found."])]).strip()
    named = f", in the frame of reference {wording.printable(frame)}" if frame else ""
    comments = (
        f"Coordinates are those of the source images (LPS){named}." if result.status == "located" else "",
        result.no_body_reason,
        f"{context.stamp}." + " It replaces the earlier report." * bool(context.revision.predecessor),
        f"{wording.ADVISORY}.",
    )
    return [text(LN.Summary, summary), *(text(DCM.Comment, comment) for comment in comments if comment)]
