"""Top-scoring pairs: |P(x1 < x2 in one class) − P(x1 < x2 in the other)|."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from quiredist.jit import kernel
from quiredist.scores.pair_score import Floats
from quiredist.scores.simple.comparisons import Comparison, as_float, count, lead
from quiredist.scores.simple.contrast import ClassMembers
from quiredist.stats.significance import Rescale


class Tsp(Comparison):
    name = "tsp"
    description = "the difference between the classes in how often one gene is below the other"
    two_classes_only: ClassVar[bool] = True

    def chi_squared(self, labels: NDArray[np.integer]) -> Rescale:
        """Exact where either gene is as often the higher; otherwise chance gives less."""
        n0, n1 = np.bincount(labels).tolist()
        return lambda scores: scores**2 * (4 * n0 * n1 / (n0 + n1))

    def fill(self, rows: Floats, lanes: Floats, classes: ClassMembers, scores: Floats) -> None:
        _fill(rows, lanes, *classes, np.empty((2, lanes.shape[1]), np.int64), scores)


@kernel
def _fill(
    rows: Floats, lanes: Floats, samples: Any, edges: Any, leads: Any, scores: Floats
) -> None:
    n0, n1 = edges[1], edges[2] - edges[1]
    for labeling in range(len(samples)):
        for i in range(len(rows)):
            for c in range(2):
                count(lead, rows[i], lanes, samples[labeling, edges[c] : edges[c + 1]], leads[c])
            for j in range(lanes.shape[1]):
                gap = n1 * as_float(leads[0, j]) - n0 * as_float(leads[1, j])
                scores[labeling, i, j] = abs(gap) / (2 * n0 * n1)
