"""One pass over all pairs under one set of labels, as tasks whose results merge in any order."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quiredist.engine.runner import Task
from quiredist.pairs.all_scores import has_tile, write_tile
from quiredist.pairs.blocks import GeneBlocks
from quiredist.pairs.tiling import LANES, Tile, Tiling
from quiredist.pairs.top_pairs import TopPairs
from quiredist.runs.codec import storable
from quiredist.scores.tile_best import Wanted, best_of
from quiredist.stats.histogram import Histogram

_LIST_SECONDS, _LIST_PAIRS = 0.05, 20_000  # a listed pair takes several times as long


@dataclass(frozen=True, eq=False)
class Sweep:
    tiling: Tiling
    labels: NDArray[np.integer]
    top: int
    redundant: bool = False
    scores_address: str | None = None
    listed: NDArray[np.intp] | None = None  # [pair, 2], in place of the tiles

    @property
    def n_pairs(self) -> int:
        return self.tiling.n_pairs if self.listed is None else len(self.listed)

    def tasks(
        self, key: Hashable, function: Callable[..., Any], shared: Any, seconds_per_pair: float
    ) -> Iterator[Task]:
        """`function(blocks, sweep, unit)` for each unit, keyed (key, unit), costed in seconds."""
        if self.listed is not None:
            size, light = int(_LIST_SECONDS / seconds_per_pair) + LANES, replace(self, listed=None)
            for start in range(0, self.n_pairs, size := min(size, _LIST_PAIRS)):
                some = self.listed[start : start + size]
                yield Task(
                    (key, start), function, (shared, light, some), len(some) * seconds_per_pair
                )
            return
        for unit in self.tiling.units(seconds_per_pair):
            cost = self.tiling.pairs_in(unit) * seconds_per_pair
            yield Task((key, unit), function, (shared, self, unit), cost)


@dataclass
class Tally:
    """What is left of some tiles. Scores are negated in a redundancy scan."""

    top: TopPairs
    histogram: Histogram = field(default_factory=Histogram)

    def merge(self, other: "Tally") -> None:
        self.top.merge(other.top)
        self.histogram += other.histogram


storable(Tally, TopPairs, Histogram)


def tally_unit(blocks: GeneBlocks, sweep: Sweep, unit: range | NDArray[np.intp]) -> Tally:
    """A unit is numbers of tiles, or listed pairs."""
    tally = Tally(TopPairs(sweep.top))
    if isinstance(unit, range):
        for number in unit:
            tally_tile(blocks, sweep, sweep.tiling.tile(number), tally)
    else:
        [scores] = blocks.score.score_pairs(*blocks.of_pairs(unit), [sweep.labels])
        tally.histogram = Histogram.of(scores, redundant=sweep.redundant)
        tally.top.add(-scores if sweep.redundant else scores, pair_ids(blocks.name_ranks, *unit.T))
    tally.top.prune()
    return tally


def best_of_unit(blocks: GeneBlocks, sweep: Sweep, unit: range) -> float:
    return float(tally_unit(blocks, sweep, unit).top.best_first()[0].max(initial=-np.inf))


def mend_unit(blocks: GeneBlocks, sweep: Sweep, unit: range) -> None:
    """Score again the tiles that the store of all scores has lost since they were tallied."""
    for tile in map(sweep.tiling.tile, unit):
        if sweep.scores_address and not has_tile(sweep.scores_address, tile):
            tally_tile(blocks, sweep, tile, Tally(TopPairs(1)))


def tally_tile(blocks: GeneBlocks, sweep: Sweep, tile: Tile, tally: Tally) -> None:
    """Score a tile and reduce it. The matrix of scores never leaves this function."""
    columns = None if tile.columns == tile.rows else blocks.prepared(tile.columns)
    inputs = blocks.prepared(tile.rows), columns, sweep.labels
    wanted = Wanted(sweep.top, tally.top.floor, sweep.redundant, tile.on_diagonal)
    if sweep.scores_address:
        scores = blocks.score.score_tile(*inputs)
        write_tile(sweep.scores_address, tile, scores)
        best = best_of(scores, wanted)
    else:
        best = blocks.score.best_of_tile(*inputs, wanted)
    tally.histogram += best.histogram
    genes = tile.rows.start + best.rows, tile.columns.start + best.columns
    tally.top.add(best.scores, pair_ids(blocks.name_ranks, *genes))


def pair_ids(
    name_ranks: NDArray[np.int64], first: NDArray[np.intp], second: NDArray[np.intp]
) -> NDArray[np.int64]:
    """Numbers that order pairs by their genes' names, so that gene order never settles a tie."""
    a, b = name_ranks[first], name_ranks[second]
    return np.minimum(a, b) * len(name_ranks) + np.maximum(a, b)


def pairs_of(name_ranks: NDArray[np.int64], ids: NDArray[np.int64]) -> NDArray[np.intp]:
    """The positions `[pair, 2]` behind `pair_ids`, the earlier name first."""
    return np.argsort(name_ranks)[np.column_stack(np.divmod(ids, len(name_ranks)))]
