"""Scores of real gene pairs under permuted labels: what chance alone gives.

    plan = score.plan_null(gene_names, design, seed=seed)
    parts = [score.run_null(task, values[task.genes], design) for task in plan.tasks]
    null = sum(parts, Histogram())

The result depends on the seed and the gene names, but not on the order of genes or samples, nor
on what classes and strata are called.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quiredist.cohort.design import Design
from quiredist.stats.groups import numbered
from quiredist.stats.histogram import Histogram

Codes = NDArray[np.integer]

_SHARE_OF_SCAN = 0.1
# A small panel gets more than its share: the most scores that fit in the seconds beside them.
_PANEL_BUDGETS = ((100_000, 3.0), (1_000, 25.0), (50, math.inf))
PANEL_SCORES_PER_PAIR = 2_000
PANEL_MAX_DRAWS = 2_000  # tiny draws cost their overhead, which the seconds do not count
# Pairs of one draw share genes and labels, so many small draws tell more than a few large ones.
_WANTED_DRAWS = 1_000
_MIN_DRAWS = 12
_LANES = 16  # kernels score this many genes at once, so a narrower block costs as much
_MAX_SIDE = 128
_DRAWS_PER_BLOCK = 4  # spreads the cost of preparing a block
_TASK_SECONDS = 0.5
_MAX_TASKS = 2_000
_LISTED_PAIRS, _LISTED_DRAWS, _LISTED_DRAWS_PER_TASK = 256, 400, 20
_OWN_LEAST_DRAWS = 200  # where a score chooses its null's size
_POOL_GENES = 512
_BLOCK_BYTES = 64 * 2**20
_NULL_STREAM, _FAMILY_STREAM, _POOL_STREAM, _LEADING_STREAM = range(4)


class Draws(NamedTuple):
    """A block of pairs from a pool of genes, to be scored under several orders of the labels."""

    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    labelings: list[NDArray[np.integer]]


def by_block(of_labelings: NDArray[Any], blocks: Sequence[Draws]) -> list[NDArray[Any]]:
    """Each block's part of an array that has a row for every labeling of all blocks."""
    edges = accumulate((len(block.labelings) for block in blocks), initial=0)
    return [of_labelings[start:stop] for start, stop in pairwise(edges)]


@dataclass(frozen=True, eq=False)
class NullTask:
    """Some draws, each a fresh permutation and a `shape` block of pairs from a pool of genes."""

    genes: NDArray[np.intp]  # the pool, as positions in the cohort; their order matters
    n_row_genes: int  # rows come from this many genes at the head of the pool
    shape: tuple[int, int]
    n_draws: int
    seed: int
    index: int
    pairs: NDArray[np.intp] | None = None  # of the pool: every draw takes these, and no block

    @property
    def n_scores(self) -> int:
        return self.n_draws * self.shape[0] * self.shape[1]


@dataclass(frozen=True, eq=False)
class NullPlan:
    tasks: list[NullTask]

    @property
    def n_draws(self) -> int:
        return sum(task.n_draws for task in self.tasks)

    @property
    def n_scores(self) -> int:
        return sum(task.n_scores for task in self.tasks)


def plan_null(
    gene_names: Sequence[str] | NDArray[Any],
    seconds: float,
    gene_bytes: int,
    wanted: Callable[[int], float | None],
    focus: Sequence[int] | Codes | None,
    seed: int,
) -> NullPlan:
    """For a score that takes so many `seconds` for a pair, and bytes for a gene.

    `wanted` may give a number of scores for so many pairs.
    """
    by_name = np.argsort(np.asarray(gene_names, dtype=str), kind="stable")
    row_genes = by_name if focus is None else by_name[np.isin(by_name, focus)]
    n_genes, n_rows = len(by_name), len(row_genes)
    n_pairs = n_rows * (n_genes - n_rows) + n_rows * (n_rows - 1) // 2

    own_size = wanted(n_pairs)
    share = max(_SHARE_OF_SCAN * n_pairs, own_size or 0)
    genes_held = max(1, _BLOCK_BYTES // gene_bytes)
    shaped_for = null_scores(n_pairs, seconds)
    if own_size:  # such a score spends more on a small draw than on its pairs
        shaped_for = max(min(3 * own_size, _WANTED_DRAWS * (3 * _LANES - 1) ** 2), share)
    shape = _block_shape(shaped_for, n_rows, n_genes, genes_held)
    per_draw = math.prod(shape)
    draw_seconds = seconds * sum(a * -(-b // _LANES) * _LANES for a, b in (shape, shape[::-1])) / 2
    panel_draws = min(_affordable(n_pairs, draw_seconds / per_draw) / per_draw, PANEL_MAX_DRAWS)
    n_draws = math.ceil(max(share / per_draw, _OWN_LEAST_DRAWS if own_size else panel_draws))
    n_tasks = min(math.ceil(n_draws * draw_seconds / _TASK_SECONDS), _MAX_TASKS, n_draws)
    draws_per_task = math.ceil(n_draws / n_tasks)

    rng = np.random.default_rng([seed, _POOL_STREAM])
    n_blocks = math.ceil(draws_per_task / _DRAWS_PER_BLOCK)
    pool_size = min(n_genes, _POOL_GENES, n_blocks * sum(shape))
    tasks = []
    for index in range(n_tasks):
        if focus is None:
            pool = head = rng.choice(by_name, pool_size, replace=False)
        else:
            head = rng.choice(row_genes, min(n_rows, n_blocks * shape[0], pool_size), replace=False)
            others = rng.choice(by_name, pool_size, replace=False)
            pool = np.concatenate([head, others[~np.isin(others, head)]])
        tasks.append(NullTask(pool, len(head), shape, draws_per_task, seed, index))
    return NullPlan(tasks)


def plan_listed_null(pairs: NDArray[np.intp], seconds: float, seed: int) -> NullPlan:
    """Draws from the pairs themselves, which are often more alike than random ones."""
    n_scores = null_scores(len(pairs), seconds)
    size = min(len(pairs), _LISTED_PAIRS, math.ceil(n_scores / _LISTED_DRAWS))
    n_tasks = math.ceil(n_scores / size / _LISTED_DRAWS_PER_TASK)
    rng, tasks = np.random.default_rng([seed, _POOL_STREAM]), []
    for index in range(n_tasks):
        chosen = pairs[np.sort(rng.choice(len(pairs), size, replace=False))].ravel()
        rows = numbered(chosen)  # by first appearance, so that the stored order plays no part
        pool, own = chosen[np.unique(rows, return_index=True)[1]], rows.reshape(-1, 2)
        tasks.append(NullTask(pool, 0, (1, size), _LISTED_DRAWS_PER_TASK, seed, index, own))
    return NullPlan(tasks)


def run_listed_task(
    task: NullTask, score_pairs: Callable[..., Any], values: NDArray[Any], design: Design
) -> Histogram:
    rng = np.random.default_rng([task.seed, _NULL_STREAM, task.index])
    permutations = design.permutations(rng, sample_order(values, design.labels))
    labelings = list(islice(permutations, task.n_draws))
    return Histogram.of(np.abs(score_pairs(values, task.pairs, labelings)))


def null_scores(n_pairs: int, seconds_per_pair: float) -> float:
    """About how many scores the null of such a scan takes."""
    return max(_SHARE_OF_SCAN * n_pairs, _affordable(n_pairs, seconds_per_pair))


def _affordable(n_pairs: int, seconds_per_score: float) -> float:
    most = max(min(scores, limit / seconds_per_score) for scores, limit in _PANEL_BUDGETS)
    return min(most, PANEL_SCORES_PER_PAIR * n_pairs)


def _block_shape(n_scores: float, n_rows: int, n_genes: int, genes_held: int) -> tuple[int, int]:
    """Rows and columns of a draw: multiples of `_LANES` where there is room."""
    side = min(math.isqrt(int(n_scores / _WANTED_DRAWS)), _MAX_SIDE, genes_held)
    side = max(_LANES, side // _LANES * _LANES)
    side = min(side, genes_held, math.isqrt(int(n_scores / _MIN_DRAWS)))
    rows = min(side, n_rows, n_genes // 2)
    return rows, min(side * (side // rows), 4 * side, genes_held, n_genes - rows)


def run_null_task(
    task: NullTask, score_draws: Callable[..., Any], values: NDArray[Any], design: Design
) -> Histogram:
    """The magnitudes of a task's scores. `values[gene, sample]` holds `task.genes`, in order."""
    rng = np.random.default_rng([task.seed, _NULL_STREAM, task.index])
    permutations = design.permutations(rng, sample_order(values, design.labels))
    # A score takes one set of class sizes at a time, and whole patients swapping can change them.
    by_sizes: dict[bytes, list[Draws]] = defaultdict(list)
    for done in range(0, task.n_draws, _DRAWS_PER_BLOCK):
        rows = rng.choice(task.n_row_genes, task.shape[0], replace=False)
        columns = rng.choice(np.delete(np.arange(len(values)), rows), task.shape[1], replace=False)
        labelings = defaultdict(list)
        for labels in islice(permutations, min(_DRAWS_PER_BLOCK, task.n_draws - done)):
            labelings[np.bincount(labels).tobytes()].append(labels)
        for sizes, alike in labelings.items():
            by_sizes[sizes].append(Draws(rows, columns, alike))
    scores = [score_draws(*_only_used(values, blocks)) for blocks in by_sizes.values()]
    return Histogram.of(np.abs(np.concatenate(scores, axis=None)))


def _only_used(values: NDArray[Any], blocks: list[Draws]) -> tuple[NDArray[Any], list[Draws]]:
    used = np.unique(np.concatenate([genes for block in blocks for genes in block[:2]]))
    return values[used], [
        Draws(np.searchsorted(used, rows), np.searchsorted(used, columns), labelings)
        for rows, columns, labelings in blocks
    ]


def leading_permutations(
    values: NDArray[Any], design: Design, seed: int, index: int
) -> Iterator[Codes]:
    """The labels for one task of the best pairs' own null."""
    rng = np.random.default_rng([seed, _LEADING_STREAM, index])
    return design.permutations(rng, sample_order(values, design.labels))


def sample_order(values: NDArray[Any], labels: Codes) -> NDArray[np.intp]:
    """An order of the samples that follows from `values[gene, sample]`, not from their places."""
    return np.lexsort([labels, np.bincount(labels)[labels], *values[:64]])


def permuted_labels(
    design: Design, index: int, *, order: NDArray[np.intp] | None = None, seed: int = 0
) -> Codes:
    """The labels of whole permuted scan number `index`.

    With `order` (from `sample_order`, or by sample name) they do not depend on the samples' places.
    """
    return next(design.permutations(np.random.default_rng([seed, _FAMILY_STREAM, index]), order))
