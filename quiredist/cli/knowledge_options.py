"""Options for gene sets and networks."""

import os
import re
from functools import partial
from typing import Annotated, Any

import typer

from quiredist.errors import InputError

_PANEL = "Gene sets and networks"


def _option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel=_PANEL)


Groups = Annotated[
    list[str] | None,
    _option(
        "--groups",
        "[NAME=]FILE",
        "Gene sets: GMT, two columns or GAF. Repeat it for several files; a name lets a method "
        "choose one.",
    ),
]
Ontology = Annotated[str | None, _option("--ontology", "OBO", "For a GAF: go-basic.obo.")]
Aspect = Annotated[
    str | None,
    _option("--aspect", "bp|cc|mf", "For a GAF: these branches only, such as cc or bp,cc."),
]
MinSetSize = Annotated[
    int | None, _option("--min-set-size", "N", "Drop smaller gene sets. For a GAF: 5.")
]
MaxSetSize = Annotated[
    int | None, _option("--max-set-size", "N", "Drop larger gene sets. For a GAF: 500.")
]
Network = Annotated[
    str | None,
    _option("--network", "FILE", "An edge list, or BioGRID, STRING, HPRD, PSI-MITAB or SIF."),
]
MinScore = Annotated[
    float | None, _option("--min-score", "SCORE", "Drop weaker edges. For STRING: 400.")
]
NetworkIds = Annotated[
    str | None,
    _option("--network-ids", "MAP", "The gene for each identifier, as in STRING's protein.info."),
]
Species = Annotated[
    str | None,
    _option("--species", "NAME", "The species to keep: human, mouse, rat or a taxon number."),
]


def given_groups(
    groups: list[str] | None,
    ontology: str | None,
    aspect: str | None,
    min_size: int | None,
    max_size: int | None,
    species: str | None,
) -> dict[str, Any] | None:
    """Each --groups file, read. A GAF gives one collection for each --aspect."""
    from quiredist.knowledge.gene_sets import read_gene_sets
    from quiredist.knowledge.ontology import find_gaf

    paths = named_groups(groups) or {}
    gafs = {path for path in paths.values() if find_gaf(path)}
    if not gafs:
        _refuse_unused("a GAF in --groups", {"--ontology": ontology, "--aspect": aspect})
    if not paths:
        _refuse_unused("--groups", {"--min-set-size": min_size, "--max-set-size": max_size})
    read = partial(read_gene_sets, min_size=min_size, max_size=max_size, species=species)
    aspects = re.findall(r"[^,]+", (aspect or "").lower())
    collections = {}
    for name, path in paths.items():
        if path not in gafs or not aspects:
            collections[name] = read(path, ontology=ontology if path in gafs else None)
            continue
        for each in map(str.strip, aspects):
            key = name if each in name.lower().split("_") else f"{name}_{each}"
            collections[key] = read(path, ontology=ontology, aspect=each)
    return collections or None


def given_network(
    network: str | None, min_score: float | None, identifiers: str | None, species: str | None
) -> Any:
    """The --network file, read."""
    from quiredist.knowledge.network.reading import read_network

    if network is None:
        _refuse_unused("--network", {"--min-score": min_score, "--network-ids": identifiers})
        return None
    return read_network(network, min_score=min_score, identifiers=identifiers, species=species)


def _refuse_unused(needed: str, options: dict[str, object]) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(f"{name} needs {needed}. Give that too, or leave {name} out.")


def named_groups(given: list[str] | None) -> dict[str, str] | None:
    """Each --groups file under its own name."""
    from quiredist.knowledge.gene_sets import collection_name

    paths: dict[str, str] = {}
    for text in given or ():
        named = None if os.path.exists(text) else re.fullmatch(r"([\w.-]+)=(.+)", text)
        # A shell leaves the ~ of NAME=~/sets.gmt alone, and fsspec expands it.
        name, path = named.groups() if named else (collection_name(text), text)
        if paths.setdefault(name, path) != path:
            raise InputError(
                f"Two --groups files go by the name {name!r}: {paths[name]} and {path}. "
                "Give each its own name: --groups NAME=FILE."
            )
    return paths or None
