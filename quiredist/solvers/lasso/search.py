"""Passes over a whole design: which terms correlate most with a residual?"""

from collections.abc import Callable
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quiredist.solvers.lasso import pair_tiles
from quiredist.solvers.products import PRODUCT, ProductDesign, pair_keys
from quiredist.solvers.vectors import Floats, Ints

SPREAD_CACHE_BYTES = 768 * 2**20  # per fit and process; two bytes a pair hold 26,000 genes
TILE_SIDE = 2048
SPREAD_ROWS = 128
CACHED_VALUES = 40_000  # so many float64 stay in a core's cache
TIE = 1e-11


class TileQuery(NamedTuple):
    """For each of residuals[residual, sample]: a tile's `n_best` best pairs above its floor."""

    rows: slice
    columns: slice
    residuals: Floats
    floors: Floats
    n_best: int


class Found(NamedTuple):
    """Terms, each with the number of a residual and the size of its gradient there."""

    residuals: Ints
    keys: Ints
    scores: Floats


class PairTable:
    """The paired genes as the tiles need them. It travels to each worker once."""

    def __init__(self, design: ProductDesign) -> None:
        self.n_genes = design.n_genes
        self.raw = design.form == "raw"
        terms = design.terms(np.arange(design.n_paired))
        self.z = terms.rows(design.values)
        self.z32 = self.z.astype(np.float32)
        inverse = self.raw / np.where(terms.scales > 0, terms.scales, np.inf)
        self.shifts = terms.offsets[:, 0] * inverse
        # Not z + shifts, which would blur the exact zeros of counts.
        self.genes = design.values[: len(terms)] * inverse[:, None] if self.raw else self.z
        self._spreads: dict[tuple[int, int], NDArray[np.uint16]] = {}

    def search(self, query: TileQuery) -> Found:
        rows, columns, residuals, floors, n_best = query
        scores = np.repeat(floors[:, None], n_best, axis=1)
        places = np.full(scores.shape, -1)
        inverse = self._inverse_spreads(rows, columns) if self.raw else np.empty((0, 0), np.uint16)
        diagonal = rows == columns
        groups = [(0, len(residuals))]
        while groups:
            start, stop = groups.pop()
            group, heaps = residuals[start:stop], (scores[start:stop], places[start:stop])
            mean = group.mean(axis=0)
            first = self._block(rows, group, mean)
            second = first if diagonal else self._block(columns, group, mean)
            if not pair_tiles.search(
                first, second, diagonal, self.raw, inverse, group, mean, *heaps
            ):
                scores[start:stop], places[start:stop] = floors[start:stop, None], -1
                groups += [(start, (start + stop) // 2), ((start + stop) // 2, stop)]
        kept = places >= 0
        j, k = np.divmod(places[kept], len(self.z[columns]))
        keys = pair_keys(j + rows.start, k + columns.start, self.n_genes)
        return Found(np.nonzero(kept)[0], keys, scores[kept])

    def _block(self, genes: slice, residuals: Floats, mean: Floats) -> pair_tiles.Block:
        sums = pair_tiles.gene_sums(self.z[genes], self.shifts[genes], residuals, mean)
        return self.genes[genes], self.z32[genes], self.shifts[genes].astype(np.float32), *sums

    def _inverse_spreads(self, rows: slice, columns: slice) -> NDArray[np.uint16]:
        """These cost four passes, so they are kept. Threads that race only repeat work."""
        if (known := self._spreads.get((rows.start, columns.start))) is not None:
            return known
        first, second = self.genes[rows], self.genes[columns]
        n, squared = first.shape[1], second * second
        packed = np.zeros((len(first), len(second)), np.uint16)
        for top in range(0, len(first), SPREAD_ROWS):
            strip, left = first[top : top + SPREAD_ROWS], top * (rows == columns)
            means, squares = (strip / n) @ second[left:].T, (strip * strip / n) @ squared[left:].T
            out = np.empty(means.shape, np.float32)
            pair_tiles.inverse_spreads(means, squares, out)
            bits = out.view(np.uint32)
            bits += 0x10100  # the top half of a float32, rounded up
            np.right_shift(bits, 16, out=packed[top : top + SPREAD_ROWS, left:], casting="unsafe")
        if sum(tile.nbytes for tile in list(self._spreads.values())) < SPREAD_CACHE_BYTES:
            self._spreads[rows.start, columns.start] = packed
        return packed


# Called once per fit. What it returns answers the queries of one pass, in their order.
MapTiles = Callable[[PairTable], Callable[[list[TileQuery]], list[Found]]]


def in_this_thread(table: PairTable) -> Callable[[list[TileQuery]], list[Found]]:
    return lambda queries: [table.search(query) for query in queries]


class TermSearch:
    def __init__(self, design: ProductDesign, map_tiles: MapTiles | None) -> None:
        self._design = design
        self._listed = design.solver_rows(design.listed_keys)
        self._tiles: list[tuple[slice, slice]] = []
        if design.has_products:
            side = TILE_SIDE if design.n_samples <= 512 else TILE_SIDE // 2
            blocks = [slice(start, start + side) for start in range(0, design.n_paired, side)]
            self._tiles = list(combinations_with_replacement(blocks, 2))
            # A lone tile is done sooner than it is sent.
            mapper = map_tiles if map_tiles and len(blocks) > 1 else in_this_thread
            self._answer = mapper(PairTable(design))

    def best(self, residuals: Floats, floors: Floats, count: int) -> tuple[list[Ints], Floats]:
        """For each residual, the keys of the `count` largest gradients above its floor, and the
        largest gradient (at least the floor). Gradients are divided by the penalty factors.
        """
        residuals = residuals - residuals.mean(axis=1, keepdims=True)
        if len(residuals) <= 4:  # too few for a matrix product to repay its copying
            scores = np.empty((len(residuals), len(self._listed)))
            for top in range(0, len(self._listed), step := 1 + CACHED_VALUES // residuals.shape[1]):
                block = self._listed[top : top + step]
                np.matmul(block, residuals[:, :, None], out=scores[:, top : top + step, None])
        else:
            scores = residuals @ self._listed.T
        np.abs(scores, out=scores)
        which, places = np.divmod(np.flatnonzero(scores > floors[:, None]), len(self._listed) or 1)
        parts = [Found(which, self._design.listed_keys[places], scores[which, places])]
        if self._tiles:
            scaled = residuals / self._design.penalties[PRODUCT]
            parts += self._answer([TileQuery(*tile, scaled, floors, count) for tile in self._tiles])
        found = Found(*map(np.concatenate, zip(*parts, strict=True)))
        best, largest = [], np.empty(len(residuals))
        for t in range(len(residuals)):
            own = found.residuals == t
            keys, sizes = found.keys[own], found.scores[own]
            largest[t] = sizes.max(initial=floors[t])
            if len(keys) > count:  # identical columns stay together, for the solver to choose
                keys = keys[sizes >= np.partition(sizes, -count)[-count] * (1 - TIE)]
            best.append(keys)
        return best, largest
