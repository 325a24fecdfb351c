"""What the buttons do. The guard lets only this site's own pages press them."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from plugin.node.store.mending import Selection
from plugin.trial.formats import MARKS
from plugin.web.exam import find_exam, find_scan
from plugin.web.site import Site, number


def acknowledge(site: Site, request: Request) -> Response:
    """Only the alarm that was on her screen, so that a late click cannot swallow a newer one."""
    exam = find_exam(site, request)
    if exam.alarm and request.query_params.get("raised_at") == str(exam.alarm.raised_at):
        site.store.mending.acknowledge(exam.id, exam.alarm.raised_at)
    return RedirectResponse(f"/exams/{exam.id}", 303)


def mark(site: Site, request: Request) -> Response:
    """Whoever judges an alarm has seen it, so this acknowledges it too if the address names it."""
    exam_id, word = number(request.path_params["id"]), request.query_params.get("as")
    if word not in MARKS:
        raise HTTPException(400, f"An alarm is marked as one of: {', '.join(MARKS)}.")
    if not site.store.mending.mark_alarm(exam_id, MARKS[word]):
        raise HTTPException(404)
    if "raised_at" in request.query_params:
        return acknowledge(site, request)
    return RedirectResponse("/report", 303)


def retry_exam(site: Site, request: Request) -> Response:
    exam = find_exam(site, request)
    site.store.mending.retry(Selection(exam_id=exam.id))
    return RedirectResponse(f"/exams/{exam.id}", 303)


def retry_scan(site: Site, request: Request) -> Response:
    scan = find_scan(site, request)
    site.store.mending.retry(Selection(scan_id=scan.id))
    return RedirectResponse(f"/scans/{scan.id}", 303)


def retry_destination(site: Site, request: Request) -> Response:
    site.store.mending.retry(Selection(destination=request.query_params.get("destination")))
    return RedirectResponse("/queues", 303)
