"""How a command ends on a fault that its user can mend."""

import os
from typing import NoReturn

import typer


def fail(fault: str | Exception, code: int) -> NoReturn:
    """Print the fault and exit. A file is named by its whole path, since the user may not have chosen it."""
    if isinstance(fault, OSError) and isinstance(fault.filename, str):
        fault = f"Cannot use {os.path.abspath(fault.filename)}: {fault.strerror}."
    typer.echo(fault, err=True)
    raise typer.Exit(code)
