"""The node's state. All SQL stands in this package, and only frozen records leave it."""

from plugin.node.store.database import StoreError
from plugin.node.store.migration import needs_migration
from plugin.node.store.store import Store

__all__ = ["Store", "StoreError", "needs_migration"]
