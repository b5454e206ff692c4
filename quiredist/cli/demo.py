"""`quiredist demo`."""

from typing import Annotated

import typer

from quiredist.cli.compute_options import Scheduler, Seed, Workers
from quiredist.cli.data_options import Overwrite
from quiredist.cli.scan import Out


def demo_command(
    out: Out = "demo",
    inputs_only: Annotated[
        bool,
        typer.Option("--inputs-only", help="Only write the simulated study, as example files."),
    ] = False,
    overwrite: Overwrite = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    seed: Seed = 0,
) -> None:
    """Run a whole study of a simulated cohort, and say which planted pairs were recovered."""
    if inputs_only:
        from quiredist.workflows.demo import write_example

        typer.echo(f"{out} holds {', '.join(write_example(out, seed, overwrite))}.")
        return
    from quiredist.workflows.demo import demo

    typer.echo(demo(out, seed, overwrite=overwrite, workers=workers, client=scheduler))
