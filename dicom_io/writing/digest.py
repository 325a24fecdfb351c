"""Whether a second analysis of a scan has anything new to say."""

import hashlib

from algorithms.result import Result
from dicom_io.scan import Scan
from dicom_io.writing.header import patient_and_study
from dicom_io.writing.json_result import result_json


def answer_digest(scan: Scan, result: Result) -> str:
    """Equal for two analyses exactly when the answer, and the patient and study it is filed under, are."""
    return hashlib.sha256(
        f"{result_json(scan.origin, result)}{patient_and_study(scan.header)}".encode()
    ).hexdigest()
