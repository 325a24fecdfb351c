"""`scoutmark demo`: a scanner, a real node, a PACS and a webhook on loopback, with simulated patients."""

from plugin.demo.peers import DemoError
from plugin.demo.run import run_demo

__all__ = ["DemoError", "run_demo"]
