"""`quiredist enrich`."""

from typing import Annotated

import typer

from quiredist.cli import knowledge_options as knowledge
from quiredist.cli.data_options import Overwrite, Probes, Samples


def enrich_command(
    genes: Annotated[
        str,
        typer.Argument(
            metavar="GENES", help="The folder of a run, scan or fit, or a file that lists genes."
        ),
    ],
    groups: knowledge.Groups = None,
    background: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="All measured genes: a list, an expression table or a store."
        ),
    ] = None,
    out: Annotated[
        str | None,
        typer.Option(metavar="DIR|FILE", help="A result folder, or a .tsv or .csv for the table."),
    ] = None,
    samples: Samples = None,
    probes: Probes = None,
    ontology: knowledge.Ontology = None,
    aspect: knowledge.Aspect = None,
    min_set_size: knowledge.MinSetSize = None,
    max_set_size: knowledge.MaxSetSize = None,
    network: knowledge.Network = None,
    min_score: knowledge.MinScore = None,
    network_ids: knowledge.NetworkIds = None,
    species: knowledge.Species = None,
    disease_genes: Annotated[
        str | None, typer.Option(metavar="FILE", help="Mark the pairs that hold a listed gene.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Find the gene sets that hold more of the selected genes than chance would give."""
    from quiredist.knowledge.enrichment import describe_enrichment
    from quiredist.workflows.enrich.command import enrich

    table = enrich(
        genes,
        knowledge.given_groups(groups, ontology, aspect, min_set_size, max_set_size, species),
        background=background,
        samples=samples,
        probes=probes,
        network=knowledge.given_network(network, min_score, network_ids, species),
        disease_genes=disease_genes,
        out=out,
        overwrite=overwrite,
    )
    where = "--out saves the whole table." if out is None else f"Results are in {out}."
    typer.echo(f"{describe_enrichment(table)}\n{where}")
