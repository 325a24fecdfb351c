"""The node's page: recent scans, each scan's results, the queues, health and metrics."""

from plugin.web.server import WebServer, start

__all__ = ["WebServer", "start"]
