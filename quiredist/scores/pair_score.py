"""What the scan needs from a pair score."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quiredist.errors import InputError
from quiredist.scores.tile_best import TileBest, Wanted, best_of
from quiredist.stats.significance import Rescale


class Draws(NamedTuple):
    """A block of pairs from a pool of genes, to be scored under several orders of the labels."""

    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    labelings: list[NDArray[np.integer]]


def by_block(of_labelings: NDArray[Any], blocks: Sequence[Draws]) -> list[NDArray[Any]]:
    """Each block's part of an array that has a row for every labeling of all blocks."""
    edges = accumulate((len(block.labelings) for block in blocks), initial=0)
    return [of_labelings[start:stop] for start, stop in pairwise(edges)]


class PairScore(ABC):
    """A symmetric score of two genes against the class. Instances are small and picklable.

    `labels` holds class codes 0 … n_classes − 1, one per sample, and every class occurs.
    """

    name: ClassVar[str]
    two_classes_only: ClassVar[bool] = False
    measures_synergy: ClassVar[bool] = True
    """False for a score that one gene alone can make large, and that has no negative side."""
    speed_up: ClassVar[float] = 1.0
    """How many cores its device is worth. This sizes tiles and tasks, and changes no result."""

    @abstractmethod
    def prepare(self, values: NDArray[Any], n_classes: int) -> Any:
        """Per-gene work on finite `values[gene, sample]`; it serves any labels."""

    @abstractmethod
    def score_tile(
        self, rows: Any, columns: Any | None, labels: NDArray[np.integer]
    ) -> NDArray[np.float64]:
        """Scores `[row gene, column gene]` of two prepared blocks.

        With `columns=None` the block meets itself; only the upper triangle is then meaningful.
        """

    @abstractmethod
    def prepared_bytes(self, n_samples: int, n_classes: int) -> int:
        """Memory that one prepared gene takes."""

    @abstractmethod
    def seconds_per_pair(self, n_samples: int, n_classes: int) -> float:
        """A rough cost on one core, by formula, so that plans are the same on every machine."""

    def best_of_tile(
        self, rows: Any, columns: Any | None, labels: NDArray[np.integer], wanted: Wanted
    ) -> TileBest:
        return best_of(self.score_tile(rows, columns, labels), wanted)

    def score_draws(self, values: NDArray[Any], blocks: Sequence[Draws]) -> NDArray[np.float64]:
        """The scores of blocks of one shape from `values[gene, sample]`, in any order."""
        n_classes = int(blocks[0].labelings[0].max()) + 1
        tiles = []
        for block in blocks:
            rows, columns = (self.prepare(values[genes], n_classes) for genes in block[:2])
            tiles += [self.score_tile(rows, columns, labels) for labels in block.labelings]
        return np.concatenate(tiles)

    def chi_squared(self, labels: NDArray[np.integer]) -> Rescale | None:
        """A rising function that makes a null score's tail about that of χ², if one is known."""
        return None

    def check_classes(self, n_classes: int) -> None:
        if self.two_classes_only and n_classes != 2:
            raise InputError(
                f"The {self.name} score needs two classes, and the label has {n_classes:,}. Set "
                "one or more classes against the rest with --positive, or choose mic3d, binary or "
                "tsg, which take any number."
            )

    def on_gpu(self) -> "PairScore":
        """The same score, computed on a CUDA device."""
        raise InputError(f"The {self.name} score runs on the CPU only. Leave out --device.")

    def check_device(self) -> None:  # noqa: B027
        """Raise InputError if this machine cannot compute the score."""
