"""`quiredist cancel`."""

from typing import Annotated

import typer


def cancel_command(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="The run's result folder.")],
) -> None:
    """Stop the run that is writing a result folder, from any machine. Its checkpoints stay."""
    from quiredist.workflows.jobs.handle import job

    found = job(folder)
    if found.cancel():
        typer.echo(f"{folder}: cancelled. Run or submit it again to go on from its checkpoints.")
    else:
        typer.echo(f"{folder} has nothing to cancel: {found.describe()}")
