"""Scans of chosen pairs: a list, two lists against each other, or pairs within gene sets."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from quiredist.cohort.gene_index import find_genes, name_ranks
from quiredist.errors import InputError, log
from quiredist.knowledge.matching import match_knowledge
from quiredist.options.commands import ScanOptions
from quiredist.pairs.sweep import pair_ids, pairs_of

MAX_LISTED = 20_000_000


def chosen_pairs(options: ScanOptions, genes: np.ndarray) -> np.ndarray | None:
    """[pair, 2]: positions in `genes`, in order of the names. None if no option lists any."""
    focus = None if options.genes is None else find_genes(options.genes, genes)
    if options.partners is not None:
        assert focus is not None
        sides = [
            np.flatnonzero(focus),
            np.flatnonzero(find_genes(options.partners, genes, "--partners")),
        ]
        pairs = _crossed([sides], "--genes and --partners")
    elif options.within is not None:
        knowledge = match_knowledge(genes, groups=options.within)
        log.info(knowledge.sentence())
        pairs = _crossed([(each, each) for each in knowledge.collection().members], "--within")
    elif options.pairs is not None:
        knowledge = match_knowledge(genes, network=options.pairs)
        pairs, given = knowledge.edges, knowledge.given["edges_given"]
        if len(pairs) < given:
            log.warning(
                f"--pairs: {given - len(pairs):,} of {given:,} pairs have a gene that is not among "
                "those measured, and are left out."
            )
    else:
        return None
    ranks = name_ranks(genes)
    is_kept = (pairs[:, 0] != pairs[:, 1]) & (True if focus is None else focus[pairs].any(axis=1))
    if not is_kept.any():
        raise InputError(
            "The chosen pairs hold no two different measured genes. Check --pairs, --within, "
            "--genes and --partners."
        )
    return pairs_of(ranks, np.unique(pair_ids(ranks, *pairs[is_kept].T)))


def check_choosing(options: ScanOptions) -> None:
    given = [name for name in ("pairs", "partners", "within") if getattr(options, name) is not None]
    if len(given) > 1:
        raise InputError(f"--{given[0]} and --{given[1]} both choose the pairs. Give one of them.")
    if options.partners is not None and options.genes is None:
        raise InputError("--partners are paired with --genes. Give those too.")
    if given and options.all_scores:
        raise InputError(
            f"--all-scores stores whole matrices. With --{given[0]}, raise --top instead."
        )


def _crossed(sides: Sequence[Any], what: str) -> np.ndarray:
    """Each group of genes against another, or against itself."""
    sizes = [len(a) * (len(a) - 1) // 2 if a is b else len(a) * len(b) for a, b in sides]
    if sum(sizes) > MAX_LISTED:
        raise InputError(
            f"{what} give {sum(sizes):,} pairs, with overlaps, and the limit is {MAX_LISTED:,}. "
            "Choose fewer genes or smaller sets, or scan all pairs."
        )
    parts = [
        a[np.column_stack(np.triu_indices(len(a), 1))]
        if a is b
        else np.column_stack([np.repeat(a, len(b)), np.tile(b, len(a))])
        for a, b in sides
    ]
    return np.concatenate(parts)
