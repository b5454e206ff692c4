"""The grids on which pairs reached their scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

NOT_FIXED = -1


@dataclass(frozen=True)
class Grid:
    """Cuts lie midway between neighbouring values; a value's bin is `searchsorted(cuts, value)`.

    `fixed` is 0 or 1 for the gene that was cut into equal bins, and None where there is no grid.
    """

    score: float
    fixed: int | None
    cuts_a: NDArray[np.float64]
    cuts_b: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Grids:
    """Many pairs' grids as arrays. Iterating gives each pair's `Grid`."""

    scores: NDArray[np.float64]
    fixed: NDArray[np.integer]  # 0, 1 or NOT_FIXED
    cuts: NDArray[np.float64]  # [pair, gene, cut]: rising, and infinite past the last

    @classmethod
    def empty(cls, n_pairs: int) -> Self:
        """One cell each."""
        return cls(np.zeros(n_pairs), np.full(n_pairs, NOT_FIXED), np.empty((n_pairs, 2, 0)))

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, pairs: slice | NDArray[Any]) -> "Grids":
        return Grids(self.scores[pairs], self.fixed[pairs], self.cuts[pairs])

    def __iter__(self) -> Iterator[Grid]:
        for score, fixed, (a, b), (n_a, n_b) in zip(
            self.scores.tolist(), self.fixed.tolist(), self.cuts, self.n_cuts.tolist(), strict=True
        ):
            yield Grid(score, None if fixed == NOT_FIXED else fixed, a[:n_a], b[:n_b])

    @property
    def n_cuts(self) -> NDArray[np.intp]:
        """`[pair, gene]`"""
        return np.isfinite(self.cuts).sum(axis=2)

    def cells(self, a: NDArray[Any], b: NDArray[Any]) -> NDArray[np.intp]:
        """The cell of each sample on its pair's grid, given the genes' values `[pair, sample]`."""
        n_cuts = self.n_cuts
        bins = np.zeros((2, *a.shape), np.int16)
        for gene, values in enumerate((a, b)):
            for cut in self.cuts[:, gene, : n_cuts[:, gene].max(initial=0)].T:
                bins[gene] += values > cut[:, None]
        return bins[0] * (n_cuts[:, 1:] + 1) + bins[1]
