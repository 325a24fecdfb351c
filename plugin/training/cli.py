"""`scoutmark train`. The heavy imports wait until a command runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from plugin.training.split import HELD_OUT_SUBJECTS

app = typer.Typer(help="Train the models again, for example with your own people.", no_args_is_help=True)

Folders = Annotated[
    list[Path], typer.Argument(exists=True, file_okay=False, help="Folders in the bodies format.")
]
Out = Annotated[Path, typer.Option(file_okay=False, help="Where to write; give it to --models afterwards.")]
Seed = Annotated[int, typer.Option(min=0)]


@contextmanager
def _clear_errors() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        typer.echo(f"Training needs {error.name}: install Scoutmark with its 'train' extra.", err=True)
        raise typer.Exit(1) from error
    except (OSError, ValueError) as error:
        typer.echo(str(error), err=True)
        raise typer.Exit(1) from error


@app.command()
def network(
    folders: Folders,
    out: Out,
    seed: Seed = 0,
    rounds: Annotated[int, typer.Option(min=1, help="Of 24,000 images, without the held-out people.")] = 22,
    final_rounds: Annotated[int, typer.Option(min=1, help="After those, with everyone.")] = 17,
) -> None:
    """Train the network. Run the same command again to go on after a stop.

    OUT/held-out gets the network that is measured, OUT the one that has also seen the held-out people.
    """
    with _clear_errors():
        from plugin.training.network.sources import gather
        from plugin.training.network.train import train

        typer.echo("Preparing the volumes")
        sources, held_out = gather(folders, seed), out / "held-out"
        some = [s for s in sources if s.subject not in HELD_OUT_SUBJECTS and s.kind != "localizer"]
        train(some, held_out, rounds=rounds, seed=seed, report=typer.echo)
        start = held_out / "checkpoint.pt"
        train(sources, out, rounds=final_rounds, seed=seed + 1, start=start, report=typer.echo)


@app.command()
def eigenslices(
    folders: Folders,
    out: Out,
    seed: Seed = 0,
    everyone: Annotated[bool, typer.Option("--everyone", help="Train on the held-out people too.")] = False,
) -> None:
    """Train the eigenslices and classes of the paper's method."""
    with _clear_errors():
        from algorithms.paper.eigenslices import FILE_NAME
        from plugin.training.eigenslices import train_eigenslices

        train_eigenslices(
            folders, out / FILE_NAME, leave_out=() if everyone else HELD_OUT_SUBJECTS, seed=seed
        )
        typer.echo(f"Wrote {out / FILE_NAME}")
