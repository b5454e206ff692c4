"""`quiredist import`."""

from typing import Annotated

import typer

from quiredist.cli.data_options import Data, Layer, Overwrite, Probes, Samples, Where


def import_command(
    data: Data,
    out: Annotated[
        str, typer.Option("--out", metavar="STORE.zarr", help="Path or URL of the new store.")
    ],
    samples: Samples = None,
    layer: Layer = None,
    probes: Probes = None,
    where: Where = None,
    label: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The label's column, if the table itself holds it."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Convert a table and its sample sheet to a store, which workers read in blocks."""
    from quiredist.cohort.store import describe_store, import_cohort

    import_cohort(
        data,
        out,
        samples=samples,
        layer=layer,
        probes=probes,
        where=where,
        overwrite=overwrite,
        label=label,
    )
    typer.echo(describe_store(out))
