"""Gene Ontology terms from an OBO file, and their genes from a GAF."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

import numpy as np
import pyarrow.compute as pc

from quiredist.errors import InputError, log
from quiredist.io.columns import Numbering, Rows, extract, find_row, first_data_line, head_lines
from quiredist.io.names import listing
from quiredist.io.text import numbered_lines
from quiredist.knowledge.species import MIXED, keep_species

_ASPECTS = {
    "biological_process": ("bp", "p"),
    "cellular_component": ("cc", "c"),
    "molecular_function": ("mf", "f"),
}
_GAF_SYMBOL, _GAF_QUALIFIER, _GAF_TERM, _GAF_ASPECT, _GAF_TAXON = 2, 3, 4, 8, 12
_GAF_REQUIRED = 15  # of 17 columns


@dataclass
class Term:
    id: str = ""
    name: str = ""
    namespace: str = ""
    obsolete: bool = False
    parents: list[str] = field(default_factory=list)
    alt_ids: list[str] = field(default_factory=list)
    replaced_by: list[str] = field(default_factory=list)


def namespace_of(aspect: str) -> str:
    text = aspect.strip().lower().replace(" ", "_")
    for namespace, short in _ASPECTS.items():
        if text in (namespace, *short):
            return namespace
    raise InputError(f"--aspect is bp, cc or mf, not {aspect!r}.")


def _terms(address: str) -> Iterator[Term]:
    term = None
    with closing(numbered_lines(address)) as lines:
        for _, line in lines:
            tag, _, value = line.strip().partition(":")
            if tag.startswith("["):
                if term:
                    yield term
                term = Term() if tag == "[Term]" else None
            elif term is None or not (words := value.split(maxsplit=2)):
                continue
            elif tag in ("id", "namespace"):
                setattr(term, tag, words[0])
            elif tag == "name":
                term.name = re.sub(r"\\(.)", r"\1", value.strip())
            elif tag == "is_a":
                term.parents.append(words[0])
            elif tag == "relationship" and words[0] == "part_of":
                term.parents += words[1:2]
            elif tag == "alt_id":
                term.alt_ids.append(words[0])
            elif tag == "replaced_by":
                term.replaced_by.append(words[0])
            elif tag == "is_obsolete":
                term.obsolete = words[0] == "true"
    if term:
        yield term


def read_ontology(address: str) -> dict[str, Term]:
    """Terms by identifier. Alternative and replaced identifiers lead to the current term."""
    found = list(_terms(address))
    if not found:
        raise InputError(f"{address}: no [Term] found. --ontology takes an OBO file: go-basic.obo.")
    terms = {term.id: term for term in found}
    terms |= {alt: term for term in found for alt in term.alt_ids}
    flawed = [term.id for term in found if not (term.id and (term.namespace or term.obsolete))]
    flawed += [p for term in found for p in term.parents if p not in terms and p[:3] == "GO:"]
    if flawed:
        raise InputError(
            f"{address}: terms are missing or incomplete ({listing(dict.fromkeys(flawed), 3)}). "
            "It may be truncated: download go-basic.obo again."
        )
    for key, term in terms.items():
        if term.obsolete and len(term.replaced_by) == 1:
            terms[key] = terms.get(term.replaced_by[0], term)
    return terms


def find_gaf(address: str) -> Rows | None:
    """The rows of a GAF, known by their cells, since many have lost their header."""

    def fits(cells: list[str]) -> bool:
        is_wide = len(cells) >= _GAF_REQUIRED
        return is_wide and cells[_GAF_TERM][:3] == "GO:" and cells[_GAF_ASPECT] in ("P", "C", "F")

    head = head_lines(address)
    if (found := find_row(head, fits)) is None:
        return None
    _, separator, cells = found
    number = first_data_line(head, separator, cells)
    needs = "a row needs a gene and a term, and the file may be truncated"
    return Rows(address, separator, number, len(cells), _GAF_REQUIRED, optional=2, row_needs=needs)


def _annotations(rows: Rows, taxon: str | None, dropped: Counter[str]) -> dict[str, set[str]]:
    """The genes that the GAF itself gives to each term."""
    genes, terms, taxa = Numbering(), Numbering(), Numbering()
    parts = []
    for gene, term, qualifier, species in rows.columns(
        [_GAF_SYMBOL, _GAF_TERM, _GAF_QUALIFIER, _GAF_TAXON]
    ):
        holds = extract(qualifier, r"(?i)(?P<x>(?:^|\|)\s*NOT\b)").is_null()
        dropped["NOT rows"] += holds.false_count
        # A second taxon is the organism that the gene product acts on.
        own = pc.fill_null(extract(species, r"(?P<x>\d+)"), MIXED)
        coded = np.column_stack([terms.encode(term), genes.encode(gene), taxa.encode(own)])
        parts.append(coded[holds.to_numpy(zero_copy_only=False)])
    table = np.concatenate(parts)
    kept, outside = keep_species(table[:, 2], taxa, taxon, rows.address)
    dropped.update(outside)
    table = table[kept]
    table = table[np.argsort(table[:, 0])]
    numbers, starts = np.unique(table[:, 0], return_index=True)
    ids, symbols = list(terms), np.array(list(genes), object)
    members = np.split(table[:, 1], starts[1:])
    return {ids[i]: set(symbols[each]) for i, each in zip(numbers, members, strict=True)}


def annotated_terms(
    rows: Rows, ontology: str, namespace: str | None, taxon: str | None, dropped: Counter[str]
) -> list[tuple[Term, set[str]]]:
    """Each term with its own genes and those of all terms below it, in order of identifier."""
    terms = read_ontology(ontology)
    direct = _annotations(rows, taxon, dropped)
    if unknown := sorted(key for key in direct if key not in terms):
        text = (
            f"{ontology} lacks {len(unknown):,} of the {len(direct):,} terms in {rows.address} "
            f"({listing(unknown, 3)}), so their genes cannot be passed up. It may be a GO slim "
            "or an older release: use the go-basic.obo that was released with the GAF."
        )
        if len(unknown) > len(direct) / 2:
            raise InputError(text)
        log.warning(text)
        dropped["terms that the ontology lacks"] += len(unknown)

    members: dict[str, set[str]] = defaultdict(set)
    for key, genes in direct.items():
        if key in terms and terms[key].obsolete:
            dropped["obsolete terms"] += 1
        elif key in terms and namespace in (None, terms[key].namespace):
            members[terms[key].id] |= genes
    # go.obo, unlike go-basic.obo, has links between the aspects.
    parents = {
        t.id: [terms[p].id for p in t.parents if p in terms and terms[p].namespace == t.namespace]
        for t in terms.values()
    }
    try:
        downwards = list(TopologicalSorter(parents).static_order())
    except CycleError as error:
        raise InputError(
            f"{ontology}: terms are their own parents ({listing(error.args[1])}). Use go-basic.obo."
        ) from error
    for key in reversed(downwards):
        if key in members:
            for parent in parents[key]:
                members[parent] |= members[key]
    return [(terms[key], members[key]) for key in sorted(members)]
