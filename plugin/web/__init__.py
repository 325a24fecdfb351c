"""The node's page: the control room, exams, the trial report, the queues, health and metrics."""

from plugin.web.server import WebServer, start

__all__ = ["WebServer", "start"]
