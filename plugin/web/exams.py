"""The list, with one row for each exam."""

from typing import Any
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from algorithms.result import Verdict
from plugin.node.store.records import DeliveryState, ScanState
from plugin.web.files import thumbnail_address
from plugin.web.site import Site, number

PAGE_ROWS = 50
#: The choices of the state filter: their words, and what each asks of the store.
STATES: dict[str, tuple[str, dict[str, Any]]] = {
    "mismatch": ("Contradicted: CHECK", {"verdict": Verdict.CONTRADICTED}),
    "matches": ("Position matches", {"verdict": Verdict.CONFIRMED}),
    "unchecked": ("Position not checked", {"verdict": Verdict.UNCHECKED}),
    "refused": ("With a refused scan", {"state": ScanState.REFUSED}),
    "failed": ("With a failed scan", {"state": ScanState.FAILED}),
    "skipped": ("With a skipped series", {"state": ScanState.SKIPPED}),
    "pending": ("Waiting to be sent", {"delivery": DeliveryState.PENDING}),
    "parked": ("Parked: refused by a destination", {"delivery": DeliveryState.PARKED}),
    "discarded": ("Given up", {"delivery": DeliveryState.DISCARDED}),
    "delivered": ("Delivered", {"delivery": DeliveryState.DELIVERED}),
}


def list_page(site: Site, request: Request) -> Response:
    query = request.query_params
    names = ("scanner", "state", "accession", "destination")
    filters = {name: value for name in names if (value := query.get(name, "").strip())}
    if "state" in filters and filters["state"] not in STATES:
        raise HTTPException(400, f"The state must be one of: {', '.join(STATES)}.")
    before = number(query.get("before", ""))
    found = site.store.listing.exams(
        scanner=filters.get("scanner"),
        accession_number=filters.get("accession"),
        destination=filters.get("destination"),
        before=before,
        limit=PAGE_ROWS + 1,
        **(STATES[filters["state"]][1] if "state" in filters else {}),
    )
    exams, more = found[:PAGE_ROWS], found[PAGE_ROWS:]
    scanners = {scanner.name for scanner in site.store.listing.scanners()}
    return site.render(
        "exams.html",
        rows=[(exam, thumbnail_address(exam.scan)) for exam in exams],
        filters=filters,
        scanners=sorted({*scanners, filters.get("scanner", "")} - {""}),
        states=STATES,
        older=more and f"/?{urlencode(filters | {'before': exams[-1].sequence})}",
        newest=before and f"/?{urlencode(filters)}",
    )
