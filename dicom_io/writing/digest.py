"""Whether a second analysis of a scan has anything new to say."""

import hashlib
import json

from algorithms.result import Result
from dicom_io.scan import Scan
from dicom_io.writing.json_result import result_json


def answer_digest(scan: Scan, result: Result) -> str:
    """Equal for two analyses exactly when the answer, and the patient and study it is filed under, are."""
    filing = [str(scan.header.get(k, "")) for k in ("PatientName", "PatientID", "AccessionNumber")]
    return hashlib.sha256(json.dumps([result_json(scan, result), filing]).encode()).hexdigest()
