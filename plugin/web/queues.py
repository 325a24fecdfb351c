"""The page of destinations and alert addresses, and what waits for them."""

from starlette.requests import Request
from starlette.responses import Response

from plugin.node.store.records import DeliveryState
from plugin.web.site import Site

MAX_PARKED_ROWS = 100


def queues_page(site: Site, request: Request) -> Response:
    parked = site.store.deliveries.find(DeliveryState.PARKED)
    return site.render(
        "queues.html",
        queues=site.store.deliveries.queues(),
        alert_queues=site.store.alerts.queues(),
        parked=parked[-MAX_PARKED_ROWS:],
        parked_count=len(parked),
        counts=site.store.listing.scan_counts(),
        exams_in_progress=site.store.listing.exams_in_progress(),
    )
