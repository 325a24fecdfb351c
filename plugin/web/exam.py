"""The page of one exam, or of one of its scans, and their downloads."""

import json
from functools import partial

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response

from plugin.node.store.records import ExamRecord, ScanRecord
from plugin.web.files import address, download_titles, files_of
from plugin.web.site import Site, number


class Expired(HTTPException):
    def __init__(self) -> None:
        super().__init__(404)


def exam_page(site: Site, request: Request) -> Response:
    exam = find_exam(site, request)
    return _page(site, exam, exam.scan, whole_exam=True)


def scan_page(site: Site, request: Request) -> Response:
    scan = find_scan(site, request)
    exam = site.store.listing.exam(scan.exam_id)
    if exam is None:
        raise Expired
    return _page(site, exam, scan, whole_exam=False)


def download(site: Site, request: Request) -> Response:
    scan, name = find_scan(site, request), request.path_params["name"]
    path = files_of(scan).get(name)
    if path is None:
        raise HTTPException(404)
    if path.suffix == ".png":
        return FileResponse(path, media_type="image/png")
    return FileResponse(path, filename=f"scoutmark-scan-{scan.id}-{name}")


def find_exam(site: Site, request: Request) -> ExamRecord:
    listing, exam_id = site.store.listing, number(request.path_params["id"])
    if exam := listing.exam(exam_id):
        return exam
    raise Expired if listing.exam_expired(exam_id) else HTTPException(404)


def find_scan(site: Site, request: Request) -> ScanRecord:
    listing, scan_id = site.store.listing, number(request.path_params["id"])
    if scan := listing.scan(scan_id):
        return scan
    raise Expired if listing.scan_expired(scan_id) else HTTPException(404)


def _page(site: Site, exam: ExamRecord, scan: ScanRecord, *, whole_exam: bool) -> Response:
    store = site.store
    files = {} if scan.outdated else files_of(scan)  # an old tick must not stand beside a new alarm
    pictures = {name: title for name, title in store.listing.pictures(scan.id) if name in files}
    try:
        result = json.loads(files["result.json"].read_bytes())
    except (KeyError, OSError, ValueError):  # it is not written yet, or is damaged and will be rebuilt
        result = None
    return site.render(
        "exam.html",
        exam=exam,
        scan=scan,
        whole_exam=whole_exam,
        scans=store.listing.scans(exam.id),
        result=result,
        pictures=pictures,
        downloads=download_titles(files, pictures),
        address=partial(address, scan),
        deliveries=store.deliveries.find(exam_id=exam.id, scan_id=None if whole_exam else scan.id),
        queues={queue.destination: queue for queue in store.deliveries.queues()},
    )
