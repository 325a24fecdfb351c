"""Whether a second analysis of a scan has anything new to say."""

import hashlib
import json

from algorithms.result import Result
from dicom_io.scan import Scan
from dicom_io.writing.filing import filing_attributes
from dicom_io.writing.json_result import result_json


def answer_digest(scan: Scan, result: Result) -> str:
    """Equal for two analyses exactly when the answer, and the patient and study it is filed under, are."""
    filing = {**filing_attributes(scan), "SpecificCharacterSet": None}  # recoding changes no name
    return hashlib.sha256(json.dumps([result_json(scan, result), filing]).encode()).hexdigest()
