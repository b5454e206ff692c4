"""Overlapping sets of columns, stored once for all folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from quiredist.errors import InputError
from quiredist.solvers.vectors import union

Weighting = Literal["sqrt", "none"]


@dataclass(frozen=True, eq=False)
class Groups:
    """Group g holds `columns[starts[g]:starts[g + 1]]`, and its penalty is scaled by `factors[g]`.

    The first `n_given` groups are the caller's, in the caller's order. Single columns follow.
    """

    starts: np.ndarray
    columns: np.ndarray
    factors: np.ndarray
    n_columns: int
    n_given: int

    @classmethod
    def of(
        cls,
        members: Sequence[ArrayLike],
        n_columns: int,
        *,
        singletons: bool = True,
        weighting: Weighting = "sqrt",
    ) -> Self:
        """From one array of column positions per set. A position listed twice counts once.

        With `singletons`, a column in no set is a group of its own; without, it gets no weight.
        An empty set keeps its place and is never selected.
        """
        if weighting not in ("sqrt", "none"):
            raise InputError(f"weighting is {weighting!r}. Use 'sqrt' or 'none'.")
        columns, sizes = _distinct_positions(members, n_columns)
        if singletons:
            alone = np.flatnonzero(np.bincount(columns, minlength=n_columns) == 0)
            columns = np.concatenate([columns, alone])
            sizes = np.concatenate([sizes, np.ones(len(alone), np.int64)])
        starts = np.concatenate([[0], np.cumsum(sizes)])
        factors = np.sqrt(np.maximum(sizes, 1)) if weighting == "sqrt" else np.ones(len(sizes))
        return cls(starts, columns, factors, n_columns, len(members))

    def __post_init__(self) -> None:
        for array in (self.starts, self.columns, self.factors):
            array.setflags(write=False)

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        # Through the constructor, so that a worker's copy is read-only too and shares its kernels.
        return type(self), (self.starts, self.columns, self.factors, self.n_columns, self.n_given)

    def __len__(self) -> int:
        return len(self.factors)

    def __getitem__(self, group: int) -> np.ndarray:
        """The columns of one group, in rising order."""
        group = range(len(self))[group]
        return self.columns[self.starts[group] : self.starts[group + 1]]

    def among(self, columns: np.ndarray) -> Self:
        """For a matrix of only these rising `columns`. Groups keep their numbers and factors."""
        if len(columns) == self.n_columns:
            return self
        place = np.full(self.n_columns, -1)
        place[columns] = np.arange(len(columns))
        kept = np.flatnonzero((moved := place[self.columns]) >= 0)
        starts = np.searchsorted(kept, self.starts)
        return type(self)(starts, moved[kept], self.factors, len(columns), self.n_given)

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)


def _distinct_positions(
    members: Sequence[ArrayLike], n_columns: int
) -> tuple[np.ndarray, np.ndarray]:
    """The groups' columns end to end, rising within each, and how many each group has."""
    sets = list(map(np.asarray, members))
    for number, group in enumerate(sets):
        if group.ndim != 1 or (group.size and group.dtype.kind not in "iu"):
            raise InputError(
                f"Group {number} is not a list of column positions. Use whole numbers."
            )
    columns = np.concatenate([np.empty(0, np.int64), *sets], dtype=np.int64, casting="unsafe")
    numbers = np.repeat(np.arange(len(sets)), list(map(len, sets)))
    if len(outside := np.flatnonzero((columns < 0) | (columns >= n_columns))):
        raise InputError(
            f"Group {numbers[outside[0]]} holds position {columns[outside[0]]}, but there are "
            f"{n_columns} columns. Use positions from 0 to {n_columns - 1}."
        )
    numbers, columns = np.divmod(union(numbers * n_columns + columns), n_columns)
    return columns, np.bincount(numbers, minlength=len(sets))
