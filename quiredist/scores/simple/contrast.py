"""Scores that make one number of two genes in each sample, and contrast it between classes.

Kernels hold one row gene and run many column genes side by side. Each pair is summed in the same
order of samples wherever it falls in a tile, so its score is the same to the last bit.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quiredist.scores.null import Draws, by_block
from quiredist.scores.pair_score import Floats, PairScore

_LANES = 128


class ClassMembers(NamedTuple):
    """Class c holds `samples[labeling, edges[c] : edges[c + 1]]`, in their stored order."""

    samples: NDArray[np.uint32]
    edges: NDArray[np.int64]

    @classmethod
    def of(cls, labelings: NDArray[np.integer]) -> "ClassMembers":
        """From orders `[labeling, sample]` of the same labels."""
        sizes = np.bincount(labelings[0])
        codes = labelings.astype(np.min_scalar_type(len(sizes)))  # which NumPy sorts by counting
        samples = np.argsort(codes, axis=1, kind="stable").astype(np.uint32)
        return cls(samples, np.append(0, np.cumsum(sizes)))


class Contrast(PairScore):
    """A new contrast defines `feature` and `fill`."""

    measures_synergy: ClassVar[bool] = False
    seconds_per_sample: ClassVar[float] = 3e-10

    @abstractmethod
    def feature(self, a: Floats, b: Floats) -> list[Floats]:
        """What is contrasted, `[pair, sample]`, for prepared genes: one array for each form."""

    @abstractmethod
    def fill(self, rows: Floats, lanes: Floats, classes: ClassMembers, scores: Floats) -> None:
        """Fill `scores[labeling, row, lane]` from `rows[row, sample]` and `lanes[sample, lane]`."""

    def narrowed(self, genes: Floats) -> NDArray[Any]:
        """Prepared genes as `fill` gets them: in a smaller type, if that gives the same scores."""
        return genes

    def score_tile(
        self, rows: Floats, columns: Floats | None, labels: NDArray[np.integer]
    ) -> Floats:
        classes, rows = ClassMembers.of(labels[None]), self.narrowed(rows)
        others = rows if columns is None else self.narrowed(columns)
        scores = np.zeros((len(rows), len(others)))
        for start in range(0, len(others), _LANES):
            stop = start + _LANES
            needed = rows[:stop] if columns is None else rows
            scores[: len(needed), start:stop] = self._score(needed, others[start:stop], classes)[0]
        return scores

    def score_draws(self, values: NDArray[Any], blocks: Sequence[Draws]) -> Floats:
        """A small block takes less time to score than to prepare, so that is done for all."""
        samples, edges = ClassMembers.of(np.concatenate([block.labelings for block in blocks]))
        pool = self.narrowed(self.prepare(values, len(edges) - 1))
        tiles = [
            self._score(pool[block.rows], pool[block.columns], ClassMembers(own, edges))
            for block, own in zip(blocks, by_block(samples, blocks), strict=True)
        ]
        return np.concatenate(tiles).reshape(-1, len(blocks[0].columns))

    def _score(self, rows: Floats, columns: Floats, classes: ClassMembers) -> Floats:
        scores = np.empty((len(classes.samples), len(rows), len(columns)))
        self.fill(rows, np.ascontiguousarray(columns.T), classes, scores)
        return scores

    def nominal_seconds(self, n_samples: int, n_classes: int) -> float:
        return 5e-9 + self.seconds_per_sample * n_samples
