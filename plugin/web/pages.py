"""The routes. They are plain functions, so Starlette runs them on threads and none holds up another."""

import json
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

import jinja2
from markupsafe import Markup
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from dicom_io.writing.wording import ADVISORY, LANDMARK_WORDS, POSITION_WORDS
from plugin.config import Web
from plugin.web.guard import Guard

if TYPE_CHECKING:
    from plugin.node.node import Node
    from plugin.node.records import ScanRecord

PAGE_ROWS = 50
MAX_PARKED_ROWS = 100
#: The choices of the state filter: their words, and what each asks of the records.
STATES: dict[str, tuple[str, dict[str, Any]]] = {
    "mismatch": ("Check position", {"verdict": "CHECK POSITION"}),
    "matches": ("Position matches", {"verdict": "POSITION MATCHES"}),
    "unchecked": ("Position not checked", {"verdict": "POSITION NOT CHECKED"}),
    "refused": ("Refused", {"state": "refused"}),
    "failed": ("Failed", {"state": "failed"}),
    "skipped": ("Skipped: no localizer", {"state": "skipped"}),
    "pending": ("Waiting to be sent", {"delivery": "pending"}),
    "parked": ("Parked: refused by a destination", {"delivery": "parked"}),
    "delivered": ("Delivered", {"delivery": "delivered"}),
}
_HERE = Path(__file__).parent


def create_app(node: "Node", settings: Web) -> Starlette:
    pages = _Pages(node)
    return Starlette(
        routes=[
            Route("/", pages.scans),
            Route("/scans/{id}", pages.scan),
            Route("/scans/{id}/retry", pages.retry_scan, methods=["POST"]),
            Route("/scans/{id}/files/{name}", pages.file),
            Route("/queues", pages.queues),
            Route("/queues/retry", pages.retry_destination, methods=["POST"]),
            Route("/healthz", pages.health),
            Route("/metrics", pages.metrics),
            Mount("/static", StaticFiles(directory=_HERE / "static")),
        ],
        middleware=[Middleware(Guard, settings)],
        exception_handlers={404: pages.not_found},
    )


class _Pages:
    def __init__(self, node: "Node") -> None:
        self._node = node
        self._templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(_HERE / "templates"),
            autoescape=True,
            auto_reload=False,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.filters.update(moment=_moment, iso_moment=_iso_moment)
        self._templates.globals.update(
            advisory=ADVISORY,
            landmark_words=LANDMARK_WORDS,
            position_words=POSITION_WORDS,
            ae_title=node.config.listen.ae_title,
        )

    def _render(self, template: str, status: int = 200, **values: Any) -> Response:
        page = self._templates.get_template(template).render(problems=self._node.problems(), **values)
        return HTMLResponse(page, status)

    def scans(self, request: Request) -> Response:
        query = request.query_params
        chosen = {name: query.get(name, "").strip() for name in ("scanner", "state", "accession")}
        if chosen["state"] and chosen["state"] not in STATES:
            raise HTTPException(400, f"state must be one of {', '.join(STATES)}")
        before = _number(query.get("before", ""))
        scans = self._node.records.scans(
            scanner=chosen["scanner"],
            accession_number=chosen["accession"],
            before_id=before,
            limit=PAGE_ROWS + 1,
            **(STATES[chosen["state"]][1] if chosen["state"] else {}),
        )
        filters = {name: value for name, value in chosen.items() if value}
        older = len(scans) > PAGE_ROWS and f"/?{urlencode(filters | {'before': scans[PAGE_ROWS - 1].id})}"
        return self._render(
            "scans.html",
            scans=scans[:PAGE_ROWS],
            filters=filters,
            scanners=sorted({*self._node.records.scanners(), chosen["scanner"]} - {""}),
            states=STATES,
            older=older,
            newest=before and f"/?{urlencode(filters)}",
            port=self._node.port,
        )

    def scan(self, request: Request) -> Response:
        record = self._record(request)
        files = _files(record)
        return self._render(
            "scan.html",
            scan=record,
            result=json.loads(files["result.json"].read_bytes()) if "result.json" in files else None,
            pictures=[picture for picture in self._node.records.pictures(record.id) if picture[0] in files],
            downloads=sorted((name for name in files if not name.endswith(".png")), key=_reports_first),
            deliveries=self._node.records.deliveries(record.id),
        )

    def file(self, request: Request) -> Response:
        record, name = self._record(request), request.path_params["name"]
        path = _files(record).get(name)
        if path is None:
            raise HTTPException(404)
        if path.suffix == ".png":
            return FileResponse(path, media_type="image/png")
        return FileResponse(path, filename=f"scan-{record.id}-{name}")

    def queues(self, request: Request) -> Response:
        records = self._node.records
        parked = records.parked()
        return self._render(
            "queues.html",
            queues=records.queues(),
            counts=records.scan_counts(),
            parked=parked[-MAX_PARKED_ROWS:],
            parked_count=len(parked),
        )

    def retry_scan(self, request: Request) -> Response:
        record = self._record(request)
        self._node.records.retry(scan_id=record.id)
        return RedirectResponse(f"/scans/{record.id}", 303)

    def retry_destination(self, request: Request) -> Response:
        self._node.records.retry(destination=request.query_params.get("destination"))
        return RedirectResponse("/queues", 303)

    def health(self, request: Request) -> Response:
        problems = self._node.problems()
        if not problems:
            return PlainTextResponse("ok\n")
        return PlainTextResponse(
            "\n".join(["unhealthy", *(problems if request.state.authorised else ()), ""]), 503
        )

    def metrics(self, request: Request) -> Response:
        return Response(generate_latest(self._node.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    def not_found(self, request: Request, error: Exception) -> Response:
        return self._render("missing.html", 404)

    def _record(self, request: Request) -> "ScanRecord":
        record = self._node.records.scan(_number(request.path_params["id"]) or 0)
        if record is None:
            raise HTTPException(404)
        return record


def _files(record: "ScanRecord") -> dict[str, Path]:
    """The files of the latest result. A request picks among these, so it can name no other path."""
    try:
        return {path.name: path for path in sorted(record.folder.iterdir())} if record.folder else {}
    except FileNotFoundError:  # they expired just now
        return {}


def _reports_first(name: str) -> tuple[bool, str]:
    return not name.startswith(("report", "result", "summary")), Path(name).stem


def _number(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdigit() and len(text) < 19 else None


def _moment(seconds: float) -> Markup:
    return _iso_moment(datetime.fromtimestamp(seconds).isoformat())


def _iso_moment(iso: str) -> Markup:
    day = "" if iso.startswith("0001") else iso[:10]  # the header had a time, and no valid date
    return Markup('<span class="date">{}</span> {}').format(day, iso[11:19])
