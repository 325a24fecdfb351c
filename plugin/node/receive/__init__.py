"""The acceptor: it answers C-ECHO and C-STORE, and hands each MR object to one callback."""

from plugin.node.receive.intake import Arrival, Ending, Fate, Incoming, Receive, Refusal, Visit
from plugin.node.receive.listener import Listener
from plugin.node.receive.protocol import Status

__all__ = ["Arrival", "Ending", "Fate", "Incoming", "Listener", "Receive", "Refusal", "Status", "Visit"]
