"""What a study predicts."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Classes:
    """Of two classes, the second is the positive one. A subset may lack a rare class."""

    codes: np.ndarray  # each sample's position in `names`
    names: tuple[str, ...]

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.codes[rows], self.names)

    def sizes(self) -> dict[str, int]:
        counts = np.bincount(self.codes, minlength=len(self.names))
        return dict(zip(self.names, counts.tolist(), strict=True))

    def present(self) -> Self:
        """Without the classes that have no sample, as the pair scores need."""
        kept, codes = np.unique(self.codes, return_inverse=True)
        return type(self)(codes, tuple(self.names[code] for code in kept))
