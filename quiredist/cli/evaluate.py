"""`quiredist evaluate`."""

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


def evaluate_command(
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
    methods: Annotated[
        str, typer.Option(metavar="NAME[,NAME…]", help=f"Any of {METHODS_HELP}")
    ] = "quire,lasso,ridge",
    repeats: Annotated[int, typer.Option(help="How often the samples are dealt into folds.")] = 10,
    folds: Annotated[int, typer.Option(help="Folds in each repeat.")] = 5,
    patients: Patients = None,
    strata: Strata = None,
    covariates: Covariates = None,
    pseudobulk: Pseudobulk = False,
    test: Annotated[
        str | None,
        typer.Option(
            metavar="CONDITION",
            help="Test on these samples instead of folds: a column, 'split == test' or "
            "'CA125 between 40 and 100'.",
        ),
    ] = None,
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
    """Compare how well methods predict unseen samples, and say whether interactions help."""
    from quiredist.workflows.evaluate.command import evaluate

    result = evaluate(
        data,
        label,
        samples=samples,
        positive=positive,
        groups=knowledge.given_groups(
            groups, ontology, aspect, min_set_size, max_set_size, species
        ),
        network=knowledge.given_network(network, min_score, network_ids, species),
        methods=methods,
        repeats=repeats,
        folds=folds,
        patients=patients,
        strata=strata,
        covariates=covariates,
        pseudobulk=pseudobulk,
        test=test,
        layer=layer,
        probes=probes,
        where=where,
        transform=transform,
        top_variable=top_variable,
        missing=missing,
        out=out,
        overwrite=overwrite,
        seed=seed,
        device=device,
        workers=workers,
        client=scheduler,
        cluster=cluster,
    )
    typer.echo(f"{result.text}\nResults are in {out}; start with summary.tsv.")
