"""Columns of terms, from genes[gene, sample]."""

import numpy as np

from quiredist.jit import lean_kernel, summing_inner
from quiredist.solvers.vectors import Floats, Ints

CONSTANT = 1e-12  # a spread below this share of the mean is rounding


@summing_inner
def _mean(values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total / len(values)


@summing_inner
def moments(values: Floats) -> tuple[float, float]:
    """The mean and the population standard deviation, which is 0 for a constant."""
    mean, square = _mean(values), 0.0
    for i in range(len(values)):
        square += (values[i] - mean) * (values[i] - mean)
    spread = np.sqrt(square / len(values))
    return mean, spread if spread > CONSTANT * abs(mean) else 0.0


def describe(
    genes: Floats, pairs: Ints, raw: bool, offsets: Floats, centres: Floats, scales: Floats
) -> None:
    """Fill in the `offsets`, `centres` and `scales` of `Terms`, which start as zeros."""
    scratch = np.empty(len(genes)), np.full(len(genes), -1.0), np.empty(genes.shape[1])
    _describe(genes, pairs, raw, offsets, centres, scales, *scratch)


@lean_kernel
def _describe(
    genes: Floats,
    pairs: Ints,
    raw: bool,
    offsets: Floats,
    centres: Floats,
    scales: Floats,
    means: Floats,
    spreads: Floats,
    product: Floats,
) -> None:
    """A gene's spread is negative until it is known."""
    for term in range(len(pairs)):
        j, k = pairs[term, 0], pairs[term, 1]
        for gene in (j, k):
            if gene >= 0 and spreads[gene] < 0:
                means[gene], spreads[gene] = moments(genes[gene])
        if k < 0:
            offsets[term, 0], scales[term] = means[j], spreads[j]
        elif not raw:
            offsets[term, 0], offsets[term, 1] = means[j], means[k]
            scales[term] = spreads[j] * spreads[k]
        elif spreads[j] > 0 and spreads[k] > 0:  # or it would be a gene posing as a pair
            for i in range(len(product)):
                product[i] = genes[j, i] * genes[k, i]
            centres[term], scales[term] = moments(product)


@lean_kernel
def evaluate(
    genes: Floats,
    pairs: Ints,
    to_mean_zero: bool,
    out: Floats,
    offsets: Floats,
    centres: Floats,
    scales: Floats,
) -> None:
    for term in range(len(pairs)):
        column, first, second = out[term], genes[pairs[term, 0]], genes[pairs[term, 1]]
        a, b, centre = offsets[term, 0], offsets[term, 1], centres[term]
        factor = 1 / scales[term] if scales[term] > 0 else 0.0
        if pairs[term, 1] < 0:
            for i in range(len(column)):
                column[i] = (first[i] - a - centre) * factor
        else:
            for i in range(len(column)):
                column[i] = ((first[i] - a) * (second[i] - b) - centre) * factor
        if to_mean_zero:
            mean = _mean(column)
            for i in range(len(column)):
                column[i] -= mean
