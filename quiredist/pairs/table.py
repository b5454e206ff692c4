"""What is reported for each of the best pairs, worked out in tasks."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from quiredist.engine.runner import Runner, Task
from quiredist.pairs.blocks import GeneBlocks
from quiredist.runs.codec import fingerprint
from quiredist.scores.explaining.explanation import (
    INTERACTION,
    ONE_GENE,
    SampleLevel,
    explain_pairs,
)
from quiredist.scores.explaining.gene_credit import credit_genes
from quiredist.scores.explaining.patterns import NO_PATTERN, label_patterns
from quiredist.scores.grid import Grids
from quiredist.scores.mic import mic_scores

_SCORINGS_PER_PAIR = 50  # its grid, and the grids that its explanation tries
_TASK_SECONDS = 0.2
_MAX_PAIRS_PER_TASK = 250
_FEW_GENES, _FEW_PAIRS = 16, 64


def describe_pairs(
    runner: Runner,
    shared_blocks: Any,
    pairs: NDArray[np.intp],
    labels: NDArray[np.integer],
    level: SampleLevel | None,
    chance_score: float,
    seconds_per_pair: float,
) -> pd.DataFrame:
    """One row for each of `pairs[pair, 2]`, from `explanation` on."""
    batches = _batches(pairs, int(_TASK_SECONDS / (_SCORINGS_PER_PAIR * seconds_per_pair)))
    tasks = [
        Task(number, _describe, (shared_blocks, pairs[batch], labels, level, chance_score))
        for number, batch in enumerate(batches)
    ]
    order, sizes = np.concatenate(batches), np.array([len(batch) for batch in batches])
    name = fingerprint(pairs[order], sizes, chance_score)
    parts = runner.map(tasks, "Explaining the best pairs", name)
    table = pd.DataFrame({key: [row for part in parts for row in part[key]] for key in parts[0]})
    return table.set_index(order).sort_index()


def _batches(pairs: NDArray[np.intp], size: int) -> list[list[int]]:
    """Rows of `pairs` for each task: `size` of them, or more where they share their genes.

    A gene's grids with several partners cost the same as with one, and its MIC is needed once.
    """
    size = min(max(size, 1), _MAX_PAIRS_PER_TASK)
    squares = np.sort(np.unique(pairs, return_inverse=True)[1].reshape(-1, 2)) // (_FEW_GENES // 2)
    order = np.lexsort(squares.T)
    batches: list[list[int]] = [[]]
    genes: set[int] = set()
    for row, pair in zip(order.tolist(), pairs[order].tolist(), strict=True):
        genes.update(pair)
        n_pairs = len(batches[-1])
        if n_pairs >= size and (len(genes) > _FEW_GENES or n_pairs >= _FEW_PAIRS):
            batches.append([])
            genes = set(pair)
        batches[-1].append(row)
    return batches


def _describe(
    blocks: GeneBlocks,
    pairs: NDArray[np.intp],
    labels: NDArray[np.integer],
    level: SampleLevel,
    chance_score: float,
) -> dict[str, list[Any]]:
    (values, rows), score = blocks.of_pairs(pairs), blocks.score
    mic_a, mic_b = mic_scores(values, labels)[rows.T]
    if score.measures_synergy:
        grids = score.grids(values, rows, labels)
        kinds = explain_pairs(score, values, rows, grids, labels, level, chance_score)
    else:
        grids, kinds = Grids.empty(len(rows)), [INTERACTION] * len(rows)
    if not (score.measures_synergy or score.is_interaction_test):
        kinds = credit_genes(score, values, rows, labels, level, len(blocks.name_ranks))
    patterns = np.full(len(rows), NO_PATTERN)
    two = np.flatnonzero(np.array(kinds) != ONE_GENE)
    patterns[two] = label_patterns(values, rows[two], grids[two], labels)
    table = {
        "explanation": kinds,
        "pattern": patterns.tolist(),
        "mic_a": mic_a.tolist(),
        "mic_b": mic_b.tolist(),
    }
    table |= score.columns(grids, mic_a, mic_b)
    if score.measures_synergy:
        # As JSON with every digit, since a rounded cut may fall on the other side of a sample.
        for gene, column in enumerate(("cuts_a", "cuts_b")):
            padded = zip(grids.cuts[:, gene].tolist(), grids.n_cuts[:, gene].tolist(), strict=True)
            table[column] = [str(cuts[:count]) for cuts, count in padded]
    return table
