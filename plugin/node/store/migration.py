"""Making a new database, and bringing one of an earlier format up to date."""

from plugin.node.folder import DataFolder, check_format
from plugin.node.store.database import Database
from plugin.node.store.schema import DATABASE_FORMAT, SCHEMA


def bring_up_to_date(database: Database, folder: DataFolder) -> None:
    """All in one transaction, so that an interrupted migration leaves the old format whole."""
    if database.column("PRAGMA user_version") == [DATABASE_FORMAT]:
        return
    with database.transaction():
        [found] = database.column("PRAGMA user_version")
        check_format(folder.database, found, DATABASE_FORMAT)
        if found == 0:
            _create(database)
        database.rows(f"PRAGMA user_version = {DATABASE_FORMAT}")


def _create(database: Database) -> None:
    for statement in SCHEMA.split(";\n"):
        database.rows(statement)
