"""Making a new database, and bringing one of an earlier format up to date."""

import sqlite3
from contextlib import closing

from plugin.node.folder import DataFolder, check_format
from plugin.node.store import format_1
from plugin.node.store.database import Database
from plugin.node.store.schema import DATABASE_FORMAT, SCHEMA


def needs_migration(folder: DataFolder) -> bool:
    """Whether opening the store would change the database's format. False if that cannot be read."""
    try:
        with closing(
            sqlite3.connect(f"{folder.database.absolute().as_uri()}?mode=rw", uri=True)
        ) as connection:
            return bool(0 < connection.execute("PRAGMA user_version").fetchone()[0] < DATABASE_FORMAT)
    except sqlite3.Error:
        return False


def bring_up_to_date(database: Database, folder: DataFolder) -> None:
    """Work in one transaction, so that an interrupted migration leaves the old format whole."""
    if database.column("PRAGMA user_version") == [DATABASE_FORMAT]:
        return
    with database.transaction():
        [found] = database.column("PRAGMA user_version")
        check_format(folder.database, found, DATABASE_FORMAT)
        if found == 0:
            _create(database)
        elif found == 1:
            format_1.set_aside(database)
            _create(database)
            format_1.carry_over(database, folder)
        database.rows(f"PRAGMA user_version = {DATABASE_FORMAT}")


def _create(database: Database) -> None:
    for statement in SCHEMA.split(";\n"):
        database.rows(statement)
