"""What the page says of a scan or an exam, whether or not it has a result."""

from dataclasses import dataclass
from typing import Literal

from algorithms.result import Verdict
from dicom_io.writing import headline_of
from plugin.node.store.records import Cause, ExamRecord, ScanRecord

NOT_CHECKED = headline_of({"position": Verdict.UNCHECKED})
CHECK_YOURSELF = "Check the position yourself, as usual."
_REMEDIES = {
    Cause.NOT_LOCALIZER: "If this series is a localizer, ask the administrator to add its name to the node.",
    Cause.TOO_OLD: "If this series is new, ask the administrator to check the scanner's clock.",
    Cause.OVER_LIMIT: "Send a smaller localizer to have it checked.",
    Cause.UNREADABLE: "If this happens again, tell the administrator.",
    Cause.DAMAGED_HERE: "Tell the administrator, since the node's disk may be failing.",
    Cause.ANALYSIS_FAILED: "Tell the administrator, who can have it analysed again.",
}


@dataclass(frozen=True)
class Notice:
    tone: Verdict | Literal["waiting", "fault"]  #: the name of its style
    headline: str
    sentences: tuple[str, ...]  #: the first can stand alone
    caution: str = ""  #: about images that the verdict does not cover


CHECKING = Notice("waiting", "CHECKING…", ("A localizer is arriving or being analysed.",))


def scan_notice(scan: ScanRecord) -> Notice:
    if scan.finding:
        caution = f"Later images were not analysed. {_sentence(scan.reason)}" if scan.cause else ""
        return Notice(scan.finding.verdict, scan.finding.headline, scan.finding.sentences, caution)
    if scan.cause and not scan.analysing:
        return obstacle_notice(scan.cause, scan.reason)
    return CHECKING


def obstacle_notice(cause: Cause, reason: str | None) -> Notice:
    return Notice(Verdict.UNCHECKED, NOT_CHECKED, (_sentence(reason), f"{CHECK_YOURSELF} {_REMEDIES[cause]}"))


def exam_notice(exam: ExamRecord) -> Notice:
    """An alarm stands while further images are analysed. Any other verdict waits for them."""
    if exam.analysing and exam.verdict is not Verdict.CONTRADICTED:
        return CHECKING
    return scan_notice(exam.scan)


def _sentence(text: str | None) -> str:
    return f"{text[0].upper()}{text[1:].rstrip('.')}." if text else ""
