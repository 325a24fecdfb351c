"""One `Result` as JSON, Structured Reports and pictures."""

from dicom_io.writing.digest import answer_digest
from dicom_io.writing.identity import Predecessor, Revision
from dicom_io.writing.json_result import refusal_json, result_json
from dicom_io.writing.outputs import DicomFile, Options, Outputs, Picture, write_outputs
from dicom_io.writing.wording import Verdict, verdict_of

__all__ = [
    "DicomFile",
    "Options",
    "Outputs",
    "Picture",
    "Predecessor",
    "Revision",
    "Verdict",
    "answer_digest",
    "refusal_json",
    "result_json",
    "verdict_of",
    "write_outputs",
]
