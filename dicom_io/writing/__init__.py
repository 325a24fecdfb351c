"""One `Result` as sentences, JSON, Structured Reports and pictures.

What is named here is quick to import. `dicom_io.writing.outputs.write_outputs` writes the files.
"""

from dicom_io.writing.files import DEFAULT_OBJECTS, ObjectKind, Options, Outputs, is_chosen
from dicom_io.writing.identity import Predecessor, Revision
from dicom_io.writing.json_result import result_json
from dicom_io.writing.wording import Statement, headline_of, statement_of

__all__ = [
    "DEFAULT_OBJECTS",
    "ObjectKind",
    "Options",
    "Outputs",
    "Predecessor",
    "Revision",
    "Statement",
    "headline_of",
    "is_chosen",
    "result_json",
    "statement_of",
]
