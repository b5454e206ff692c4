"""Pearson's χ² of the table of class against x1 < x2 and x1 > x2."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from quiredist.jit import kernel
from quiredist.scores.pair_score import Floats
from quiredist.scores.simple.comparisons import Comparison, as_float, count, lead, tail_stretch
from quiredist.scores.simple.contrast import ClassMembers
from quiredist.stats.significance import Rescale


class Tsg(Comparison):
    name = "tsg"
    description = "Pearson's χ² of the class against the order of the two genes"

    def chi_squared(self, labels: NDArray[np.integer]) -> Rescale:
        return lambda scores: scores / tail_stretch(labels)

    def fill(self, rows: Floats, lanes: Floats, classes: ClassMembers, scores: Floats) -> None:
        leads = np.empty((len(classes.edges) - 1, lanes.shape[1]), np.int64)
        _fill(rows, lanes, *classes, leads, np.empty(lanes.shape[1]), scores)


@kernel
def _fill(
    rows: Floats, lanes: Floats, samples: Any, edges: Any, leads: Any, total: Floats, scores: Floats
) -> None:
    n = edges[-1]
    for labeling in range(len(samples)):
        for i in range(len(rows)):
            out = scores[labeling, i]
            for j in range(len(out)):
                total[j] = out[j] = 0.0
            for c in range(len(leads)):
                count(lead, rows[i], lanes, samples[labeling, edges[c] : edges[c + 1]], leads[c])
                for j in range(len(out)):
                    total[j] += as_float(leads[c, j])
            for c in range(len(leads)):
                size = edges[c + 1] - edges[c]
                for j in range(len(out)):
                    out[j] += (n * as_float(leads[c, j]) - size * total[j]) ** 2 / size
            for j in range(len(out)):
                # Where one gene is always the higher, a column is empty and the sum is 0.
                out[j] /= max(n * n - total[j] * total[j], 1.0)
