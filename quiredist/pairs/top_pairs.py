"""The best pairs seen so far. The outcome does not depend on the order in which they arrive."""

import numpy as np
from numpy.typing import NDArray

from quiredist.scores.tile_best import nth_largest


class TopPairs:
    """Keeps the `size` largest merits; on a draw, the smaller pair id wins."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.floor = -np.inf
        """A pair of lower merit can no longer get in."""
        self._merits = [np.empty(0)]
        self._ids = [np.empty(0, np.int64)]
        self._held = 0

    def add(self, merits: NDArray[np.float64], ids: NDArray[np.int64]) -> None:
        hopeful = merits >= self.floor
        self._merits.append(merits[hopeful])
        self._ids.append(ids[hopeful])
        self._held += len(self._ids[-1])
        if self._held >= 2 * self.size:  # pruning in bulk keeps the cost per pair constant
            self.prune()

    def merge(self, other: "TopPairs") -> None:
        self.add(np.concatenate(other._merits), np.concatenate(other._ids))

    def prune(self) -> None:
        merits, ids = np.concatenate(self._merits), np.concatenate(self._ids)
        if len(ids) > self.size:
            self.floor = nth_largest(merits, self.size)
            keep, drawn = merits > self.floor, merits == self.floor
            places_left = self.size - np.count_nonzero(keep)
            last_id = np.partition(ids[drawn], places_left - 1)[places_left - 1]
            keep |= drawn & (ids <= last_id)
            merits, ids = merits[keep], ids[keep]
        self._merits, self._ids, self._held = [merits], [ids], len(ids)

    def best_first(self) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        self.prune()
        order = np.lexsort((self._ids[0], -self._merits[0]))
        return self._merits[0][order], self._ids[0][order]
