"""Options for gene sets and networks."""

import os
import re
from dataclasses import dataclass
from functools import partial
from typing import Any

from quiredist.errors import InputError
from quiredist.options.declaring import Options, option


@dataclass(frozen=True)
class KnowledgeFlags(Options):
    panel = "Gene sets and networks"
    groups: list[str] | None = option(
        None,
        "Gene sets: GMT, two columns or GAF. Repeat it for several files; a name lets a method "
        "choose one.",
        "[NAME=]FILE",
    )
    ontology: str | None = option(None, "For a GAF: go-basic.obo.", "OBO")
    aspect: str | None = option(
        None, "For a GAF: these branches only, such as cc or bp,cc.", "bp|cc|mf"
    )
    min_set_size: int | None = option(None, "Drop smaller gene sets. For a GAF: 5.", "N")
    max_set_size: int | None = option(None, "Drop larger gene sets. For a GAF: 500.", "N")
    network: str | None = option(
        None, "An edge list, or BioGRID, STRING, HPRD, PSI-MITAB or SIF.", "FILE"
    )
    min_score: float | None = option(None, "Drop weaker edges. For STRING: 400.", "SCORE")
    network_ids: str | None = option(
        None, "The gene for each identifier, as in STRING's protein.info.", "MAP"
    )
    species: str | None = option(
        None, "The species to keep: human, mouse, rat or a taxon number.", "NAME"
    )

    def read(self) -> dict[str, Any]:
        """As Python's keywords take them."""
        return {"groups": self._read_groups(), "network": self._read_network()}

    def _read_groups(self) -> dict[str, Any] | None:
        """A GAF gives one collection for each --aspect."""
        from quiredist.knowledge.gene_sets import read_gene_sets
        from quiredist.knowledge.ontology import find_gaf

        paths = named_groups(self.groups) or {}
        gafs = {path for path in paths.values() if find_gaf(path)}
        if not gafs:
            self._refuse_unused("a GAF in --groups", "ontology", "aspect")
        if not paths:
            self._refuse_unused("--groups", "min_set_size", "max_set_size")
        smallest, largest = self.min_set_size, self.max_set_size
        read = partial(read_gene_sets, min_size=smallest, max_size=largest, species=self.species)
        aspects = re.findall(r"[^,]+", (self.aspect or "").lower())
        collections = {}
        for name, path in paths.items():
            if path not in gafs or not aspects:
                collections[name] = read(path, ontology=self.ontology if path in gafs else None)
                continue
            for each in map(str.strip, aspects):
                key = name if each in name.lower().split("_") else f"{name}_{each}"
                collections[key] = read(path, ontology=self.ontology, aspect=each)
        return collections or None

    def _read_network(self) -> Any:
        from quiredist.knowledge.network.reading import read_network

        if self.network is None:
            self._refuse_unused("--network", "min_score", "network_ids")
            return None
        return read_network(
            self.network,
            min_score=self.min_score,
            identifiers=self.network_ids,
            species=self.species,
        )

    def _refuse_unused(self, needed: str, *names: str) -> None:
        for name in names:
            if getattr(self, name) is not None:
                flag = "--" + name.replace("_", "-")
                raise InputError(f"{flag} needs {needed}. Give that too, or leave {flag} out.")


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
