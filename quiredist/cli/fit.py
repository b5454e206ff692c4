"""`quiredist fit`."""

from typing import Annotated

import typer

from quiredist.cli import knowledge_options as knowledge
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
from quiredist.cli.method_options import METHODS_HELP
from quiredist.cli.scan import Out


def fit_command(
    data: Data,
    label: Label,
    out: Out,
    samples: Samples = None,
    positive: Positive = None,
    groups: knowledge.Groups = None,
    ontology: knowledge.Ontology = None,
    aspect: knowledge.Aspect = None,
    min_set_size: knowledge.MinSetSize = None,
    max_set_size: knowledge.MaxSetSize = None,
    network: knowledge.Network = None,
    min_score: knowledge.MinScore = None,
    network_ids: knowledge.NetworkIds = None,
    species: knowledge.Species = None,
    method: Annotated[str, typer.Option(metavar="NAME[:SETTING…]", help=METHODS_HELP)] = "quire",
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
    resamples: Annotated[
        int, typer.Option(help="Refits on half the samples, for each term's selection frequency.")
    ] = 40,
    overwrite: Overwrite = False,
    device: Device = "cpu",
    workers: Workers = None,
    scheduler: Scheduler = None,
    cluster: Cluster = None,
    interface: Interface = None,
    seed: Seed = 0,
) -> None:
    """Fit a small model of genes and gene pairs to all labelled samples."""
    from quiredist.workflows.fit import fit

    result = fit(
        data,
        label,
        samples=samples,
        positive=positive,
        groups=knowledge.given_groups(
            groups, ontology, aspect, min_set_size, max_set_size, species
        ),
        network=knowledge.given_network(network, min_score, network_ids, species),
        method=method,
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
        resamples=resamples,
        out=out,
        overwrite=overwrite,
        seed=seed,
        device=device,
        workers=workers,
        client=scheduler,
        cluster=cluster,
    )
    typer.echo(f"{result.summary}\nResults are in {out}; start with terms.tsv.")
