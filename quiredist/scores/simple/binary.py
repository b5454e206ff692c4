"""Interaction information, in bits, of two genes that are each split at their median."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numba import int64
from numba.extending import intrinsic
from numpy.typing import NDArray
from scipy.special import xlogy

from quiredist.jit import kernel, step
from quiredist.scores.grid import Grids
from quiredist.scores.mic3d.genes import equal_cuts, ties
from quiredist.scores.mic3d.grids import midpoints
from quiredist.scores.null import Draws, by_block
from quiredist.scores.pair_score import PairScore
from quiredist.stats.significance import Rescale

Words = NDArray[np.uint64]
Integers = NDArray[np.int64]


class Binary(PairScore):
    """A prepared gene is a bit set: the samples above its cut."""

    name = "binary"
    sees_products = True
    description = (
        "the interaction information of the two genes, each split at its median, and the class"
    )

    def prepare(self, values: NDArray[Any], n_classes: int) -> Words:
        return _pack(values > _median_cuts(values)[:, None])

    def score_tile(
        self, rows: Words, columns: Words | None, labels: NDArray[np.integer]
    ) -> NDArray[np.float64]:
        others = rows if columns is None else columns
        return _score(rows, others, _groups(labels[None]), len(labels), columns is None)[0]

    def score_draws(self, values: NDArray[Any], blocks: Sequence[Draws]) -> NDArray[np.float64]:
        """Preparing a small block costs more than scoring it, so the pool is prepared once."""
        bits, n = _pack(values > _median_cuts(values)[:, None]), values.shape[1]
        groups = _groups(np.concatenate([block.labelings for block in blocks]))
        tiles = [
            _score(bits[block.rows], bits[block.columns], own, n, False)
            for block, own in zip(blocks, by_block(groups, blocks), strict=True)
        ]
        return np.concatenate(tiles).reshape(-1, len(blocks[0].columns))

    def grids(
        self, values: NDArray[Any], pairs: NDArray[np.integer], labels: NDArray[np.integer]
    ) -> Grids:
        """The 2 × 2 grid of each pair of rows of `values[gene, sample]`."""
        cuts = _median_cuts(values)
        return self._two_by_two(_pack(values > cuts[:, None]), cuts, pairs, labels)

    def chi_squared(self, labels: NDArray[np.integer]) -> Rescale:
        return lambda bits: 2 * np.log(2) * len(labels) * bits

    def nominal_seconds(self, n_samples: int, n_classes: int) -> float:
        return 3e-9 + n_classes * (2e-9 + 5e-12 * n_samples)


def _groups(labelings: NDArray[np.integer]) -> Words:
    """Bit sets `[labeling, group]` of each class, and last of all samples."""
    groups = [labelings == label for label in range(labelings[0].max() + 1)]
    return np.stack([_pack(members) for members in (*groups, labelings >= 0)], axis=1)


def _score(rows: Words, columns: Words, groups: Words, n: int, upper: bool) -> NDArray[np.float64]:
    """Scores `[labeling, row, column]`."""
    lanes, (table, unit) = np.ascontiguousarray(columns.T), _entropy_terms(n)
    scores = np.zeros((len(groups), len(rows), len(columns)))
    scratch = np.empty((groups.shape[1] + 4, len(columns)), np.int64)
    for labeling in range(len(groups)):
        _fill(rows, lanes, groups[labeling], table, unit, upper, scratch, scores[labeling])
    return scores


def _median_cuts(values: NDArray[Any]) -> NDArray[np.float64]:
    """MIC3D's cut into two bins; infinite for a constant gene."""
    ascending = np.sort(values, axis=1)
    positions = np.empty(len(values), np.int64)
    _cut_positions(ties(ascending), np.empty(3, np.int64), positions)
    return midpoints(ascending, positions[:, None])[:, 0]


@kernel
def _cut_positions(tied: NDArray[np.bool_], edges: Integers, positions: Integers) -> None:
    for gene in range(len(tied)):
        positions[gene] = edges[1] if equal_cuts(tied[gene], len(edges) - 1, edges) else 0


def _pack(flags: NDArray[np.bool_]) -> Words:
    padded = np.zeros((len(flags), -(-flags.shape[1] // 64) * 64), np.bool_)
    padded[:, : flags.shape[1]] = flags
    return np.packbits(padded, axis=1).view(np.uint64)


@lru_cache(maxsize=8)
def _entropy_terms(n: int) -> tuple[Integers, float]:
    """m·log2(m) in fixed point, so that sums are exact; and what turns a sum into a score."""
    counts = np.arange(n + 1.0)
    scale = 2.0 ** (52 - n.bit_length())
    return np.rint(xlogy(counts, counts) / np.log(2) * scale).astype(np.int64), 1 / (n * scale)


@intrinsic
def _popcount(typing_context: Any, word: Any) -> Any:
    return int64(word), lambda context, builder, signature, args: builder.ctpop(args[0])


@step
def _count_shared(gene: Words, group: Words, lanes: Words, start: int, counts: Integers) -> int:
    """Each lane's high samples among those of both `gene` and `group`; and how many those are."""
    size = 0
    for j in range(len(counts)):
        counts[j] = 0
    for w in range(len(gene)):
        word, others = gene[w] & group[w], lanes[w, start:]
        size += _popcount(word)
        for j in range(len(counts)):
            counts[j] += _popcount(word & others[j])
    return size


@step
def _split(table: Integers, part: int, whole: int) -> int:
    """Unsigned indices spare numba's check for negative ones."""
    return table[np.uint64(part)] + table[np.uint64(whole - part)]


@kernel
def _fill(
    rows: Words,
    lanes: Words,
    groups: Words,
    table: Integers,
    unit: float,
    upper: bool,
    scratch: Integers,
    scores: NDArray[np.float64],
) -> None:
    """I(X1; X2; Y) is I(X1; X2) within each class, less I(X1; X2) over all samples."""
    n_classes = len(groups) - 1
    lane_highs, lane_terms = scratch[: len(groups)], scratch[-1]
    sizes = np.empty(len(groups), np.int64)
    for j in range(len(lane_terms)):
        lane_terms[j] = 0
    for g in range(len(groups)):
        sizes[g] = _count_shared(groups[g], groups[g], lanes, 0, lane_highs[g])
        sign = 1 if g < n_classes else -1
        for j in range(len(lane_terms)):
            lane_terms[j] += sign * (table[sizes[g]] - _split(table, lane_highs[g, j], sizes[g]))

    for i in range(len(rows)):
        start = i if upper else 0
        sums, both, all_both = scratch[-2, start:], scratch[-3, start:], scratch[-4, start:]
        own_terms, out = lane_terms[start:], scores[i, start:]
        for j in range(len(sums)):
            sums[j], all_both[j] = own_terms[j], 0
        all_high = 0
        for c in range(n_classes):
            high = _count_shared(rows[i], groups[c], lanes, start, both)
            all_high += high
            low, highs, own = sizes[c] - high, lane_highs[c, start:], _split(table, high, sizes[c])
            for j in range(len(sums)):
                shared = both[j]
                sums[j] += _split(table, shared, high) + _split(table, highs[j] - shared, low) - own
                all_both[j] += shared
        low, highs = sizes[-1] - all_high, lane_highs[n_classes, start:]
        own = _split(table, all_high, sizes[-1])
        for j in range(len(sums)):
            shared = all_both[j]
            pooled = _split(table, shared, all_high) + _split(table, highs[j] - shared, low) - own
            out[j] = (sums[j] - pooled) * unit
