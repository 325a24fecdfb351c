"""The control room's page: one scanner's present verdict, and the alarms that nobody has acknowledged."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from starlette.requests import Request
from starlette.responses import Response

from algorithms.live.progress import LiveProgress
from algorithms.result import Verdict
from plugin.node.store.records import ExamRecord, ScanRecord, ScanState
from plugin.web.files import thumbnail_address
from plugin.web.notices import CHECK_YOURSELF, CHECKING, Notice, exam_notice, obstacle_notice
from plugin.web.site import Site

#: A verdict is read while the exam is planned. Later it could be taken for that of the next patient.
SHOWN_FOR_S = 5 * 60
#: An earlier exam's alarm is still news to this shift, but no longer to the next.
MISSED_FOR_S = 12 * 3600
WAITING = Notice(
    "waiting", "WAITING FOR A LOCALIZER", ("Nothing is known of the patient who is on the table now.",)
)
PRE_SCAN = Notice(
    "waiting", "PRE-SCAN RUNNING", ("The verdict follows when the table stops, or sooner if it is an alarm.",)
)
NECK_AHEAD = replace(PRE_SCAN, headline="NECK AHEAD")
FAULT = Notice("fault", "NODE HAS A FAULT", (CHECK_YOURSELF, "Tell the administrator what the red bar says."))


def room_page(site: Site, request: Request) -> Response:
    listing, now = site.store.listing, site.store.clock()
    scanner = request.query_params.get("scanner", "").strip()
    heard = {each.name: each.last_heard_at for each in listing.scanners()}
    if not scanner:
        return site.render("rooms.html", heard=heard)
    exam, problems = listing.current_exam(scanner), site.problems()
    sign = sign_for(exam, listing.scans(exam.id) if exam else (), now, node_works=not problems)
    shown = exam if sign not in (WAITING, FAULT) else None
    calling = [
        each
        for each in listing.exams(scanner=scanner, unacknowledged=True)
        if each.alarm
        and not each.alarm.cleared_at
        and (now - each.alarm.raised_at < MISSED_FOR_S or (exam and each.id == exam.id))
    ]
    progress = shown.progress if shown and shown.analysing else None
    return site.render(
        "room.html",
        problems=problems,
        scanner=scanner,
        heard=heard,
        sign=sign,
        exam=shown,
        last_exam=None if shown else exam,
        calling=calling,
        thumbnail=shown and sign.tone == shown.verdict and thumbnail_address(shown.scan),
        progress=progress,
        silhouette=progress and _silhouette(progress),
    )


def sign_for(exam: ExamRecord | None, scans: Sequence[ScanRecord], now: float, *, node_works: bool) -> Notice:
    """What to show across the room. It is green only while that can be trusted to mean this patient."""
    if exam and exam.verdict is Verdict.CONTRADICTED:
        return exam_notice(exam)
    if not node_works:
        return FAULT
    if exam is None:
        return WAITING
    if exam.analysing and exam.progress:
        return NECK_AHEAD if exam.progress.neck_ahead else PRE_SCAN
    if exam.analysing:
        return CHECKING
    localizers = [scan for scan in scans if scan.state is not ScanState.SKIPPED]
    latest = max(localizers or [exam.scan], key=lambda scan: scan.received_at)
    if abs(now - latest.received_at) > SHOWN_FOR_S:
        return WAITING
    return obstacle_notice(latest.cause, latest.reason) if latest.cause else exam_notice(exam)


def _silhouette(progress: LiveProgress) -> str:
    """The body so far, with the first slice at the top, as an SVG path in mm."""
    bars = []
    for level, following in pairwise(progress.levels):
        if level.x_mm:
            low, high = level.x_mm
            bars.append(f"M{low:.0f} {level.travel_mm:.0f}H{high:.0f}V{following.travel_mm:.0f}H{low:.0f}z")
    return "".join(bars)
