"""The best pairs seen so far. The outcome does not depend on the order in which they arrive."""

import numpy as np
from numpy.typing import NDArray

from quiredist.scores.tile_best import nth_largest


class TopPairs:
    """Keeps the `size` largest scores; on a tie, the smaller pair id wins."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.floor = -np.inf
        """A pair of lower score can no longer get in."""
        self._scores = [np.empty(0)]
        self._ids = [np.empty(0, np.int64)]
        self._held = 0

    def add(self, scores: NDArray[np.float64], ids: NDArray[np.int64]) -> None:
        hopeful = scores >= self.floor
        self._scores.append(scores[hopeful])
        self._ids.append(ids[hopeful])
        self._held += len(self._ids[-1])
        if self._held >= 2 * self.size:  # pruning in bulk keeps the cost per pair constant
            self.prune()

    def merge(self, other: "TopPairs") -> None:
        self.add(np.concatenate(other._scores), np.concatenate(other._ids))

    def prune(self) -> None:
        scores, ids = np.concatenate(self._scores), np.concatenate(self._ids)
        if len(ids) > self.size:
            self.floor = nth_largest(scores, self.size)
            keep, tied = scores > self.floor, scores == self.floor
            places_left = self.size - np.count_nonzero(keep)
            last_id = np.partition(ids[tied], places_left - 1)[places_left - 1]
            keep |= tied & (ids <= last_id)
            scores, ids = scores[keep], ids[keep]
        self._scores, self._ids, self._held = [scores], [ids], len(ids)

    def best_first(self) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        self.prune()
        order = np.lexsort((self._ids[0], -self._scores[0]))
        return self._scores[0][order], self._ids[0][order]
