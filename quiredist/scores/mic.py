"""MIC(X; Y): how much one gene, cut into its best bins, tells about the class.

This is Reshef's ApproxMaxMI with the classes as unordered rows, so only the gene is cut.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from quiredist.jit import kernel, step

_GENES_PER_SORT = 256


def mic_scores(
    values: NDArray[Any], labels: NDArray[np.integer], alpha: float = 0.6, c: float = 5
) -> NDArray[np.float64]:
    """Each gene's MIC with the class, for finite `values[gene, sample]` and class codes from 0."""
    n_samples, n_classes = len(labels), int(labels.max()) + 1
    max_bins = max(2, int(n_samples**alpha / n_classes))
    max_groups = max(1, int(c * max_bins))
    sizes = np.arange(n_samples + 1.0)
    m_log_m = xlogy(sizes, sizes) / np.log(2)
    normalisers = n_samples * np.log2(np.minimum(np.arange(2, max_bins + 1), n_classes))

    scores = np.empty(len(values))
    for start in range(0, len(values), _GENES_PER_SORT):
        block = values[start : start + _GENES_PER_SORT]
        order = np.argsort(block, axis=1)
        ordered = np.take_along_axis(block, order, axis=1)
        run_ends = np.ones(block.shape, np.bool_)
        run_ends[:, :-1] = ordered[:, 1:] != ordered[:, :-1]
        classes = np.ascontiguousarray(labels[order], np.int32)
        best = np.empty((len(block), max_bins))
        _best_partitions(classes, run_ends, n_classes, max_groups, m_log_m, best)
        scores[start : start + len(block)] = ((best[:, 1:] - best[:, :1]) / normalisers).max(axis=1)
    return np.minimum(scores, 1.0)  # rounding may pass 1


@kernel
def _best_partitions(
    classes: NDArray[np.int32],
    run_ends: NDArray[np.bool_],
    n_classes: int,
    max_groups: int,
    m_log_m: NDArray[np.float64],
    best: NDArray[np.float64],
) -> None:
    """Set `best[gene, l - 1]` to the largest −n·H(Y | bin) over at most l bins."""
    n_genes, n_samples = classes.shape
    max_bins = best.shape[1]
    most = min(max_groups, n_samples) + 1
    ends = np.empty(n_samples + 1, np.int64)
    counts = np.empty((most, n_classes), np.int64)
    table, last_bins = np.empty((most, max_bins)), np.empty(most)
    for gene in range(n_genes):
        n_groups = _clump_ends(classes[gene], run_ends[gene], ends)
        if n_groups > max_groups:
            n_groups = _group_clumps(ends, n_groups, max_groups)
        _prefix_counts(classes[gene], ends, n_groups, counts)
        _fill_table(ends, counts, n_groups, m_log_m, last_bins, table)
        for bins in range(max_bins):
            best[gene, bins] = table[n_groups, bins]


@step
def _clump_ends(classes: NDArray[np.int32], run_ends: NDArray[np.bool_], ends: NDArray[Any]) -> int:
    """Write 0 and each clump's end to `ends`, and return the number of clumps."""
    mixed = -1
    ends[0] = n_clumps = 0
    previous, kind, run_starts = mixed, mixed, True
    for sample in range(len(classes)):
        kind = classes[sample] if run_starts or classes[sample] == kind else mixed
        run_starts = run_ends[sample]
        if run_starts:
            n_clumps += kind == mixed or kind != previous
            ends[n_clumps] = sample + 1
            previous = kind
    return n_clumps


@step
def _group_clumps(ends: NDArray[Any], n_clumps: int, max_groups: int) -> int:
    """Join clumps, in place, into at most `max_groups` groups of about equal size."""
    n_samples = ends[n_clumps]
    closed = 0
    for clump in range(1, n_clumps):
        aim = (n_samples - ends[closed]) / (max_groups - closed)
        size, with_next = ends[clump] - ends[closed], ends[clump + 1] - ends[closed]
        if abs(with_next - aim) >= abs(size - aim):
            closed += 1
            ends[closed] = ends[clump]
    ends[closed + 1] = n_samples
    return closed + 1


@step
def _prefix_counts(
    classes: NDArray[np.int32], ends: NDArray[Any], n_groups: int, counts: NDArray[Any]
) -> None:
    for group in range(n_groups + 1):
        for label in range(counts.shape[1]):
            counts[group, label] = counts[group - 1, label] if group else 0
        for sample in range(ends[group - 1] if group else 0, ends[group]):
            counts[group, classes[sample]] += 1


@step
def _fill_table(
    ends: NDArray[Any],
    counts: NDArray[Any],
    n_groups: int,
    m_log_m: NDArray[Any],
    last_bins: NDArray[Any],
    table: NDArray[Any],
) -> None:
    """`table[t, l - 1]` is the best value of the first t groups in at most l bins."""
    max_bins = table.shape[1]
    for stop in range(1, n_groups + 1):
        # Unsigned indices spare numba's check for negative ones.
        for start in range(stop):
            last_bins[start] = -m_log_m[np.uint64(ends[stop] - ends[start])]
        for label in range(counts.shape[1]):
            for start in range(stop):
                last_bins[start] += m_log_m[np.uint64(counts[stop, label] - counts[start, label])]
        for bins in range(max_bins):
            table[stop, bins] = last_bins[0]
        after = table[stop, 1:]
        # Four places for the last cut a pass; the last pass repeats one if it must.
        for p in range(1, stop, 4):
            q, r, s = min(p + 1, stop - 1), min(p + 2, stop - 1), min(p + 3, stop - 1)
            a, b, c, d = last_bins[p], last_bins[q], last_bins[r], last_bins[s]
            for bins in range(max_bins - 1):
                first = _larger(table[p, bins] + a, table[q, bins] + b)
                second = _larger(table[r, bins] + c, table[s, bins] + d)
                after[bins] = _larger(after[bins], _larger(first, second))


@step
def _larger(a: float, b: float) -> float:
    """One instruction, where `max` also has to look out for NaN."""
    return a if a > b else b
