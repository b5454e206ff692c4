"""`quiredist run`."""

from typing import Annotated, Any

import typer

from quiredist.cli import data_options as given
from quiredist.cli import knowledge_options as knowledge
from quiredist.cli.compute_options import Cluster, Device, Interface, Scheduler, Seed, Workers
from quiredist.cli.method_options import METHODS_HELP
from quiredist.cli.scan import Out


def _scan(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="The scan")


def _models(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="The models")


def run_command(
    data: given.Data,
    label: given.Label,
    out: Out,
    samples: given.Samples = None,
    positive: given.Positive = None,
    groups: knowledge.Groups = None,
    ontology: knowledge.Ontology = None,
    aspect: knowledge.Aspect = None,
    min_set_size: knowledge.MinSetSize = None,
    max_set_size: knowledge.MaxSetSize = None,
    network: knowledge.Network = None,
    min_score: knowledge.MinScore = None,
    network_ids: knowledge.NetworkIds = None,
    species: knowledge.Species = None,
    disease_genes: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Mark pairs with these genes, one on each line."),
    ] = None,
    score: Annotated[str, _scan("NAME", "The pair score, as for `quiredist scan`.")] = "mic3d",
    top: Annotated[int, _scan("N", "How many pairs to report.")] = 1000,
    scan_genes: Annotated[
        str,
        _scan("N|all|auto", "Scan the N most variable genes; auto takes what a laptop can do."),
    ] = "auto",
    permutations: Annotated[int, _scan("N", "Whole scans under permuted labels.")] = 0,
    normalize: Annotated[str | None, _scan("median|quantile", "Remove per-sample factors.")] = None,
    methods: Annotated[
        str, _models("NAME[,NAME…]", f"Any of {METHODS_HELP}")
    ] = "quire,lasso,ridge",
    method: Annotated[
        str | None, _models("NAME", "The final model's method, if not the first of --methods.")
    ] = None,
    repeats: Annotated[int, _models("N", "How often the samples are dealt into folds.")] = 10,
    folds: Annotated[int, _models("N", "Folds in each repeat.")] = 5,
    test: Annotated[
        str | None, _models("CONDITION", "Test on these samples instead of folds.")
    ] = None,
    resamples: Annotated[int, _models("N", "Refits that tell which terms are stable.")] = 40,
    patients: given.Patients = None,
    strata: given.Strata = None,
    covariates: given.Covariates = None,
    pseudobulk: given.Pseudobulk = False,
    layer: given.Layer = None,
    probes: given.Probes = None,
    where: given.Where = None,
    transform: given.Transform = None,
    top_variable: given.TopVariable = None,
    missing: given.Missing = "stop",
    overwrite: given.Overwrite = False,
    device: Device = "cpu",
    workers: Workers = None,
    scheduler: Scheduler = None,
    cluster: Cluster = None,
    interface: Interface = None,
    seed: Seed = 0,
) -> None:
    """Take a cohort to a finished study: scan, evaluation, final model and report."""
    from quiredist.workflows.run.command import run

    result = run(
        data,
        label,
        out=out,
        samples=samples,
        positive=positive,
        groups=knowledge.given_groups(
            groups, ontology, aspect, min_set_size, max_set_size, species
        ),
        network=knowledge.given_network(network, min_score, network_ids, species),
        disease_genes=disease_genes,
        score=score,
        top=top,
        scan_genes=scan_genes,
        permutations=permutations,
        normalize=normalize,
        methods=methods,
        method=method,
        repeats=repeats,
        folds=folds,
        test=test,
        resamples=resamples,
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
        overwrite=overwrite,
        seed=seed,
        device=device,
        workers=workers,
        client=scheduler,
        cluster=cluster,
    )
    typer.echo(repr(result))
