"""The winning grids of chosen pairs, from a replay of the search."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quiredist.scores.grid import NOT_FIXED, Grids
from quiredist.scores.mic3d.cpu import trace_rounds
from quiredist.scores.mic3d.genes import equal_cuts, prepare_genes, ties
from quiredist.scores.mic3d.lanes import LANES
from quiredist.scores.mic3d.plan import FIXED_BINS, FREE_BINS, SearchPlan

_BATCH_BYTES = 32 * 2**20


def winning_grids(
    values: NDArray[Any], pairs: NDArray[Any], labels: NDArray[np.int32], plan: SearchPlan
) -> Grids:
    # Row 2·p has pair p's first gene fixed, and row 2·p + 1 its second.
    fixed, free = pairs.ravel(), pairs[:, ::-1].ravel()
    scores, fixed_bins, free_cuts = _best_rounds(values, fixed, free, labels, plan)
    n_cells = fixed_bins * (np.count_nonzero(free_cuts, axis=1) + 1)
    ranking = np.stack([n_cells, scores, -np.abs(scores)]).reshape(3, -1, 2)
    sides = np.lexsort(ranking)[:, 0]
    winners = 2 * np.arange(len(pairs)) + sides

    # Positions among the sorted values, where 0 is no cut.
    positions = np.zeros((len(pairs), 2, free_cuts.shape[1]), np.int64)
    cuts = np.full(positions.shape, np.inf)
    scored = scores[winners] != 0
    chunk = max(1, _BATCH_BYTES // (16 * len(labels)))
    for batch in np.split(np.flatnonzero(scored), range(chunk, len(pairs), chunk)):
        rows, side = winners[batch], sides[batch]
        ascending = np.sort(values[pairs[batch]], axis=2)
        positions[batch, 1 - side] = free_cuts[rows]
        of_fixed = ascending[np.arange(len(batch)), side]
        positions[batch, side] = _equal_positions(of_fixed, fixed_bins[rows], free_cuts.shape[1])
        cuts[batch] = np.sort(midpoints(ascending, positions[batch]), axis=2)
    return Grids(scores[winners] + 0.0, np.where(scored, sides, NOT_FIXED), cuts)


def _best_rounds(
    values: NDArray[Any],
    fixed: NDArray[Any],
    free: NDArray[Any],
    labels: NDArray[np.int32],
    plan: SearchPlan,
) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.int64]]:
    """Each row's strongest score, on the fewest cells; its k; and its free gene's cut positions."""
    rounds = plan.limits[:, FREE_BINS] - 1
    fixed_bins = np.repeat(plan.limits[:, FIXED_BINS], rounds)
    n_cuts = np.concatenate([np.arange(1, count + 1) for count in rounds])
    fewest_cells_first = np.argsort(fixed_bins * (n_cuts + 1), kind="stable")
    back = np.arange(max(rounds.max(), fixed_bins.max() - 1))

    strongest, bins = np.empty(len(fixed)), np.empty(len(fixed), np.int64)
    cuts = np.empty((len(fixed), len(back)), np.int64)
    for rows, scores, positions in _replay(values, fixed, free, labels, plan):
        ranked = scores[:, fewest_cells_first]
        high, low = ranked.max(axis=1), ranked.min(axis=1)
        strongest[rows] = np.where(high > -low, high, low)
        best = fewest_cells_first[(ranked == strongest[rows, None]).argmax(axis=1)]
        bins[rows] = fixed_bins[best]
        # A round's grid has the cuts of the rounds that led up to it.
        earlier = np.take_along_axis(positions, (best[:, None] - back).clip(0), axis=1)
        cuts[rows] = np.where(back < n_cuts[best, None], earlier, 0)
    return strongest, bins, cuts


def _equal_positions(ascending: NDArray[Any], bins: NDArray[np.int64], room: int) -> NDArray[Any]:
    tied = ties(ascending)
    edges = np.zeros((len(tied), room + 2), np.int64)
    for gene, k in enumerate(bins.tolist()):
        equal_cuts(tied[gene], k, edges[gene])
    return edges[:, 1:-1] % ascending.shape[1]  # the last edge is no cut


def _replay(
    values: NDArray[Any],
    fixed: NDArray[Any],
    free: NDArray[Any],
    labels: NDArray[np.int32],
    plan: SearchPlan,
) -> Iterator[tuple[NDArray[np.intp], NDArray[np.float64], NDArray[np.int64]]]:
    """Some rows, with their scores and cut positions by round. A job holds one free gene."""
    by_free = np.argsort(free, kind="stable")
    free_in_order = free[by_free]
    lanes = (np.arange(len(free)) - np.searchsorted(free_in_order, free_in_order)) % LANES
    starts = np.append(np.flatnonzero(lanes == 0), len(free))
    most_bins = int(plan.limits[-1, FIXED_BINS])
    batch_size = max(1, _BATCH_BYTES // (LANES * most_bins * len(labels)))
    for first in range(0, len(starts) - 1, batch_size):
        edges = starts[first : first + batch_size + 1]
        rows, lane = by_free[edges[0] : edges[-1]], lanes[edges[0] : edges[-1]]
        job = np.cumsum(lane == 0) - 1
        walkers = prepare_genes(values[free_in_order[edges[:-1]]], most_bins=2)
        distinct, where = np.unique(fixed[rows], return_inverse=True)
        prepared = prepare_genes(values[distinct], most_bins).bins
        of_rows = prepared[where // LANES, :, where % LANES]
        # Spare lanes repeat the job's first gene.
        bins = np.repeat(of_rows[lane == 0, :, None], LANES, axis=2)
        bins[job, :, lane] = of_rows
        scores, positions = trace_rounds(walkers.order, walkers.tied, bins, labels, plan)
        yield rows, scores[job, lane], positions[job, lane]


def midpoints(ascending: NDArray[Any], positions: NDArray[np.int64]) -> NDArray[np.float64]:
    """Cuts below these positions along the last axis. Position 0 gives infinity, for no cut."""
    below, above = (
        np.take_along_axis(ascending, at, axis=-1).astype(np.float64)
        for at in (positions - 1, positions)
    )
    midway = below / 2 + above / 2
    # Between neighbouring floats the midpoint may round up, which would move a sample across.
    cuts = np.where(midway < above, np.maximum(midway, below), below)
    return np.where(positions > 0, cuts, np.inf)
