"""The commands that run the node and look after it. Each imports what it needs, so that `--help` is quick."""

import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from plugin.node.folder import DataFolder, DataFolderError

if TYPE_CHECKING:
    from plugin.config import Config
    from plugin.node.records import Records

ConfigFile = Annotated[
    Path | None,
    typer.Option("--config", "-c", envvar="SCOUTMARK_CONFIG", metavar="FILE", help="The node's TOML file."),
]
OnlyDestination = Annotated[str | None, typer.Option(metavar="NAME", help="Only this destination's objects.")]
OnlyScan = Annotated[
    int | None,
    typer.Option(metavar="NUMBER", min=1, max=2**62, help="Only this scan, as `status` numbers it."),
]


def serve(config: ConfigFile = None) -> None:
    """Run the DICOM node. Without a configuration it listens on 127.0.0.1:11112 and sends nothing."""
    if sys.platform != "linux":
        _fail("The node runs on Linux only.", 2)
    with _configured(config) as settings:
        from plugin.node.serving import serve_until_signalled

        serve_until_signalled(settings)


def check(config: ConfigFile = None) -> None:
    """Validate the configuration, and echo each destination."""
    with _configured(config) as settings:
        from plugin.node.serving import check_config

        lines, all_answer = check_config(settings)
    typer.echo("\n".join(lines))
    raise typer.Exit(0 if all_answer else 1)


def status(
    config: ConfigFile = None,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object, for monitoring.")] = False,
) -> None:
    """Show the queues, recent scans, and whatever needs attention."""
    from plugin.node.status import status_json, status_text

    with _records(config) as (settings, records):
        running = DataFolder(settings.data_dir).in_use()
        typer.echo(status_json(records, running) if as_json else status_text(records, running, time.time()))


def retry(config: ConfigFile = None, destination: OnlyDestination = None, scan: OnlyScan = None) -> None:
    """Send waiting and parked results now, and analyse failed scans again."""
    with _records(config, destination, scan) as (_, records):
        objects, scans = records.retry(destination=destination, scan_id=scan)
    typer.echo(f"Objects to be sent again: {objects}. Scans to be analysed again: {scans}.")


def discard(
    config: ConfigFile = None,
    destination: OnlyDestination = None,
    scan: OnlyScan = None,
    everything: Annotated[bool, typer.Option("--all", help="Every destination and scan.")] = False,
) -> None:
    """Give up undelivered results and failed scans. They will never be sent."""
    if everything == (destination is not None or scan is not None):
        _fail("Say what to discard: --destination or --scan (or both), or else --all.", 2)
    with _records(config, destination, scan) as (_, records):
        objects, scans = records.discard(destination=destination, scan_id=scan)
    typer.echo(f"Objects discarded: {objects}. Failed scans discarded: {scans}.")


@contextmanager
def _records(
    path: Path | None, destination: str | None = None, scan: int | None = None
) -> Iterator[tuple["Config", "Records"]]:
    from plugin.node.records import Records

    with _configured(path) as settings:
        folder = DataFolder(settings.data_dir)
        if not folder.database.exists():
            _fail(f"No node has run on {folder.root} yet. Start it, or name another --config.", 1)
        folder.check_owner()
        with closing(Records(settings)) as records:
            names = [queue.destination for queue in records.queues()]
            if destination is not None and destination not in names:
                _fail(f"There is no destination {destination!a}. There are: {', '.join(names) or 'none'}.", 2)
            if scan is not None and records.scan(scan) is None:
                _fail(f"There is no scan {scan}.", 2)
            yield settings, records


@contextmanager
def _configured(path: Path | None) -> Iterator["Config"]:
    """The settings, and a plain message for each fault that an administrator can mend."""
    from plugin.config import ConfigError, load_config

    try:
        yield load_config(path)
    except ConfigError as error:
        _fail(str(error), 2)
    except BrokenPipeError:
        raise
    except (DataFolderError, OSError) as error:
        _fail(str(error), 1)


def _fail(message: str, code: int) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(code)
