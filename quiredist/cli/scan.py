"""`quiredist scan`."""

from typing import Annotated

import typer

from quiredist.cli.compute_options import Cluster, Device, Interface, Scheduler, Seed, Workers
from quiredist.cli.data_options import (
    Covariates,
    Data,
    Label,
    Layer,
    Missing,
    Overwrite,
    Patients,
    Positive,
    Probes,
    Pseudobulk,
    Samples,
    Strata,
    TopVariable,
    Transform,
    Where,
)

Out = Annotated[str, typer.Option("--out", metavar="DIR", help="Path or URL of the result folder.")]


def scan_command(
    data: Data,
    label: Label,
    out: Out,
    samples: Samples = None,
    positive: Positive = None,
    score: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="The pair score: mic3d, binary, tsp, tsg, sum, diff, mul, sign or absdiff.",
        ),
    ] = "mic3d",
    top: Annotated[int, typer.Option(help="How many pairs to report.")] = 1000,
    redundant: Annotated[
        bool, typer.Option("--redundant", help="Report the most redundant pairs (mic3d, binary).")
    ] = False,
    genes: Annotated[
        str | None,
        typer.Option(metavar="NAME[,NAME…]", help="Pair only these genes with all others."),
    ] = None,
    genes_file: Annotated[
        str | None, typer.Option(metavar="FILE", help="Like --genes, with one name on each line.")
    ] = None,
    all_scores: Annotated[
        bool, typer.Option("--all-scores", help="Also write every score to scores.zarr.")
    ] = False,
    permutations: Annotated[
        int, typer.Option(help="Whole scans under permuted labels, for family-wise p-values.")
    ] = 0,
    normalize: Annotated[
        str | None, typer.Option(metavar="median|quantile", help="Remove per-sample factors.")
    ] = None,
    patients: Patients = None,
    strata: Strata = None,
    covariates: Covariates = None,
    pseudobulk: Pseudobulk = False,
    layer: Layer = None,
    probes: Probes = None,
    where: Where = None,
    transform: Transform = None,
    top_variable: TopVariable = None,
    missing: Missing = "stop",
    overwrite: Overwrite = False,
    device: Device = "cpu",
    workers: Workers = None,
    scheduler: Scheduler = None,
    cluster: Cluster = None,
    interface: Interface = None,
    seed: Seed = 0,
) -> None:
    """Score every gene pair for synergy with the class, and say which stand out from chance."""
    from quiredist.io.names import split_names
    from quiredist.pairs.gene_values import read_gene_list
    from quiredist.workflows.scan import scan

    chosen = None if genes is None else split_names(genes)
    if genes_file is not None:
        chosen = [*(chosen or []), *read_gene_list(genes_file)]
    result = scan(
        data,
        label,
        samples=samples,
        positive=positive,
        score=score,
        top=top,
        redundant=redundant,
        genes=chosen,
        permutations=permutations,
        normalize=normalize,
        patients=patients,
        strata=strata,
        covariates=covariates,
        pseudobulk=pseudobulk,
        layer=layer,
        probes=probes,
        where=where,
        transform=transform,
        top_variable=top_variable,
        missing=missing,
        out=out,
        all_scores=all_scores,
        overwrite=overwrite,
        seed=seed,
        device=device,
        workers=workers,
        client=scheduler,
        cluster=cluster,
    )
    typer.echo(f"{result.summary}\nResults are in {out}; start with pairs.tsv.")
