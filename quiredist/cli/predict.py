"""`quiredist predict`."""

from typing import Annotated

import typer

from quiredist.cli.data_options import Data, Layer, Overwrite, Probes, Samples, Where


def predict_command(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A model.json, or the folder that `fit` wrote.")
    ],
    data: Data,
    out: Annotated[str, typer.Option("--out", metavar="FILE", help="Path or URL of the table.")],
    samples: Samples = None,
    layer: Layer = None,
    probes: Probes = None,
    where: Where = None,
    missing: Annotated[
        str,
        typer.Option(
            metavar="stop|impute", help="Absent genes and values; impute takes the training mean."
        ),
    ] = "stop",
    overwrite: Overwrite = False,
) -> None:
    """Apply a model to new samples. Genes are matched by name."""
    from quiredist.workflows.predict.command import predict

    table = predict(
        model,
        data,
        samples=samples,
        layer=layer,
        probes=probes,
        where=where,
        missing=missing,
        out=out,
        overwrite=overwrite,
    )
    counts = ", ".join(f"{n:,} {name!r}" for name, n in table["prediction"].value_counts().items())
    typer.echo(f"Predicted {counts}. The table is in {out}.")
