"""Blocks of genes, prepared for a score where they are needed and kept for the next tile."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quiredist.scores.pair_score import PairScore

CACHE_BYTES = 384 * 2**20

ValuesOf = Callable[[NDArray[np.intp]], NDArray[Any]]
"""Gives finite `values[gene, sample]` for positions in the scan's gene order. Picklable."""


@dataclass
class _Slot:
    lock: Lock = field(default_factory=Lock)
    prepared: Any = None


class GeneBlocks:
    """What all tasks of a scan share. Each worker process holds one copy, with its own cache."""

    def __init__(
        self, values: ValuesOf, name_ranks: NDArray[np.int64], score: PairScore, size: Sequence[int]
    ) -> None:
        """`size` is (samples, classes); `name_ranks` gives each gene's place in order of name."""
        self.values = values
        self.name_ranks = name_ranks
        self.score = score
        self.n_samples, self.n_classes = size
        self.bytes_per_gene = score.prepared_bytes(*size)
        self._lock = Lock()
        self._cache: OrderedDict[range, _Slot] = OrderedDict()
        self._cached_genes = 0

    def __reduce__(self) -> tuple[Any, ...]:
        size = (self.n_samples, self.n_classes)
        return GeneBlocks, (self.values, self.name_ranks, self.score, size)

    def prepared(self, genes: range) -> Any:
        slot = self._slot(genes)
        with slot.lock:  # threads that want the same block wait for the first of them
            if slot.prepared is None:
                values = self.values(np.arange(genes.start, genes.stop))
                slot.prepared = self.score.prepare(values, self.n_classes)
            return slot.prepared

    def of_pairs(self, pairs: NDArray[np.intp]) -> tuple[NDArray[Any], NDArray[np.intp]]:
        """The values of these pairs' genes, and the pairs as rows of those."""
        genes, rows = np.unique(pairs, return_inverse=True)
        return self.values(genes), rows.reshape(pairs.shape)

    def _slot(self, genes: range) -> _Slot:
        with self._lock:
            if genes in self._cache:
                self._cache.move_to_end(genes)
                return self._cache[genes]
            slot = self._cache[genes] = _Slot()
            self._cached_genes += len(genes)
            while self._cached_genes * self.bytes_per_gene > CACHE_BYTES:
                self._cached_genes -= len(self._cache.popitem(last=False)[0])
            return slot
