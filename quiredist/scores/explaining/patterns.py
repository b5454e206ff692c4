"""Which of the MIC3D paper's three patterns a pair shows, judged on the ranks of its genes.

A template cuts the plane into a few regions. Its fit is the bits that they save in coding the
labels, as in `class_models.grid_bits`, less a price for each cut that it was free to place.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from quiredist.scores.explaining.class_models import count_cells, evidence_terms, grid_bits
from quiredist.scores.grid import Grids
from quiredist.stats.ranks import centred_ranks

PATTERNS = ("I", "II", "III")
NO_PATTERN = "none"

Values = NDArray[np.float64]
Counts = NDArray[np.intp]

_GRID_SHARE = 0.6  # of the grid's fit, which a template must reach
_MIN_BITS = 6.0  # which few noise pairs reach, even with the best of all templates
_MIN_GAIN_BITS = 3.0  # over either gene alone
_CUT_BITS = 2.0
_SWITCH_LEVELS = np.linspace(-0.3, 0.3, 21)  # centred ranks at which a gene may turn on
_WEIGHTS = ((1, 1), (2, 3), (3, 2), (1, 2), (2, 1))  # ranks forget which gene varies more
_CELLS_PER_BATCH = 2**18
_MAX_PACKED = 2**16


def label_patterns(
    values: NDArray[Any],
    pairs: NDArray[np.integer],
    grids: Grids,
    labels: NDArray[np.integer],
) -> NDArray[np.str_]:
    """The pattern of each of `pairs[m, 2]`, rows of `values[gene, sample]` with these grids."""
    names = np.full(len(grids), NO_PATTERN)
    regions = _Regions(labels)
    size = max(1, _CELLS_PER_BATCH // (len(labels) + 500 * regions.n_classes))
    for start in range(0, len(grids), size):
        batch = slice(start, start + size)
        a, b = values[pairs[batch, 0]], values[pairs[batch, 1]]
        by_grid = grid_bits(grids[batch], a, b, labels)
        fits, alone = _fit_templates(centred_ranks(a), centred_ranks(b), regions)
        bar = np.maximum(_GRID_SHARE * by_grid, alone + _MIN_GAIN_BITS).clip(min=_MIN_BITS)
        best = np.take(PATTERNS, fits.argmax(axis=0))
        names[batch] = np.where(fits.max(axis=0) >= bar, best, NO_PATTERN)
    return names


def _fit_templates(ranks_a: Values, ranks_b: Values, regions: "_Regions") -> tuple[Values, Values]:
    """Bits saved by each pattern `[pattern, pair]`, and by the better gene alone `[pair]`."""
    n = ranks_a.shape[1]
    u, v = ranks_a / n, ranks_b / n
    # A line between bell-shaped genes is straight in normal scores, between flat ones in ranks.
    normal_scores = ndtri(0.5 + np.arange(1 - n, n) / 2 / n)
    x, y = (normal_scores[(2 * ranks + n - 1).astype(np.intp)] for ranks in (ranks_a, ranks_b))
    signs = (1, -1)
    lines = [p * x + sign * q * y for p, q in _WEIGHTS for sign in signs]
    lines += [u + sign * v for sign in signs]
    bands = [np.abs(p + sign * q) for p, q in ((u, v), (x, y)) for sign in signs]
    line, band, alone = (
        np.max([regions.best_slices(position) for position in positions], axis=0)
        for positions in (lines, bands, (u, v))
    )
    return np.stack([regions.best_exclusive_or(u, v), line, band]), alone


class _Regions:
    """Searches for the regions that save the most bits. Counts are `[class, pair, ...]`.

    Two small classes are packed into one count, which halves the work.
    """

    def __init__(self, labels: NDArray[np.integer]) -> None:
        self._labels = np.asarray(labels, np.intp)
        self._class_sizes = np.bincount(labels)
        self.n_classes = len(self._class_sizes)
        # Rounded to binary fractions, sums are exact, so the order of classes cannot break a tie.
        terms = evidence_terms(len(labels), self.n_classes)
        self._of_class, self._of_region = np.rint(terms * 2**16) / 2**16
        self._undivided = self._of_class[self._class_sizes].sum() - self._of_region[-1]
        self._packed: Values | None = None
        if self.n_classes == 2 and np.prod(self._class_sizes + 1) <= _MAX_PACKED:
            self._packed = self._evidence(np.indices(tuple(self._class_sizes + 1))).ravel()

    def best_exclusive_or(self, u: Values, v: Values) -> Values:
        """Two regions: exactly one gene is on, or not."""
        width = len(_SWITCH_LEVELS) + 1
        cells = np.searchsorted(_SWITCH_LEVELS, u) * width + np.searchsorted(_SWITCH_LEVELS, v)
        counts = self._count(cells, width**2).reshape(-1, len(cells), width, width)
        off = counts.cumsum(axis=2).cumsum(axis=3)
        one_on = off[..., :-1, -1:] + off[..., -1:, :-1] - 2 * off[..., :-1, :-1]
        fits = self._evidence(one_on) + self._evidence(off[..., -1:, -1:] - one_on)
        return fits.max(axis=(1, 2)) - self._undivided - 2 * _CUT_BITS

    def best_slices(self, position: Values) -> Values:
        """From two regions to one per class, as intervals of `position[pair, sample]`."""
        reach = 48 if self.n_classes == 2 else 16  # more than one cut costs the square of this
        extent = np.abs(position).max(axis=1, keepdims=True)
        steps = np.rint(position * (reach / np.where(extent > 0, extent, 1))).astype(np.intp)
        below = self._count(steps + reach, 2 * reach + 1).cumsum(axis=2)
        up_to_cut = self._evidence(below)
        if self.n_classes > 2:
            between = self._evidence(np.abs(below[..., None, :] - below[..., None]))
            between[:, np.tri(2 * reach + 1, dtype=bool)] = -np.inf
            for _ in range(self.n_classes - 2):
                one_more = (up_to_cut[..., None] + between).max(axis=1) - _CUT_BITS
                up_to_cut = np.maximum(up_to_cut, one_more)
        fits = up_to_cut + self._evidence(below[..., -1:] - below)
        return fits.max(axis=1) - self._undivided - _CUT_BITS

    def _count(self, cells: Counts, n_cells: int) -> Counts:
        counts = count_cells(cells, n_cells, self._labels)
        if self._packed is None:
            return counts
        return counts[:1] * (self._class_sizes[1] + 1) + counts[1:]

    def _evidence(self, counts: Counts) -> Values:
        """log2 of the chance of a region's labels, under a Jeffreys prior."""
        if self._packed is not None:
            return self._packed.take(counts[0])
        return self._of_class.take(counts).sum(axis=0) - self._of_region.take(counts.sum(axis=0))
