"""Small multinomial logistic regressions by Newton's method. Two classes are the usual case.

Samples are sorted into groups with an intercept each, and the first class is the reference.
Coefficients are [group or term, class], flattened in that order.
"""

import math
from typing import Any, NamedTuple

from quiredist.jit import step, summing_inner, summing_kernel

GENE_TERMS = 5  # a, a², b, b² and a·b, after the covariates
_LARGEST_ODDS = 36.0
_CLOSE = 1e-5  # of the deviance; the last step then leaves about its square
_STEPS, _HALVINGS = 40, 20
_COLLINEAR = 1e-10


class Workspace(NamedTuple):
    """One outcome, and room for one fit at a time. `outcomes` leaves out the first class."""

    edges: Any  # [group + 1]
    outcomes: Any  # [class, sample], 0 or 1
    terms: Any  # [term, sample]
    fitted: Any  # [class, sample]: probabilities
    coefficients: Any
    factors: Any  # of the curvature, L·D·Lᵀ, with D on the diagonal: 0 for a collinear term
    by_coefficient: Any  # [3, coefficient]
    by_sample: Any  # [2, sample]


@step
def _exp(x: float) -> float:
    """In plain arithmetic, which is vectorised where a library call is not."""
    t = x / 128
    y = 1 / 720 + t * (1 / 5040 + t * (1 / 40320 + t * (1 / 362880 + t / 3628800)))
    y = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120 + t * y)))))
    for _ in range(7):
        y *= y
    return y


@summing_inner
def _dot(x: Any, y: Any) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i] * y[i]
    return total


@summing_inner
def _sum(x: Any) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i]
    return total


@summing_inner
def _deviance(work: Workspace, n_terms: int) -> float:
    """Also renews `fitted`."""
    n_classes, n = work.outcomes.shape
    n_groups, totals, likelihood = len(work.edges) - 1, work.by_sample[0], 0.0
    for i in range(n):
        totals[i] = 1.0
    for k in range(n_classes):
        odds, outcome = work.fitted[k], work.outcomes[k]
        for group in range(n_groups):
            members, intercept = odds[work.edges[group] :], work.coefficients[group * n_classes + k]
            for i in range(work.edges[group + 1] - work.edges[group]):
                members[i] = intercept
        for j in range(n_terms):
            term, slope = work.terms[j], work.coefficients[(n_groups + j) * n_classes + k]
            for i in range(n):
                odds[i] += slope * term[i]
        for i in range(n):
            likelihood += outcome[i] * min(odds[i], _LARGEST_ODDS)
            odds[i] = _exp(max(min(odds[i], _LARGEST_ODDS), -_LARGEST_ODDS))
            totals[i] += odds[i]
    for k in range(n_classes):
        odds = work.fitted[k]
        for i in range(n):
            odds[i] /= totals[i]
    for start in range(0, n, 16):  # one logarithm serves sixteen samples
        some, product = totals[start : start + 16], 1.0
        for i in range(len(some)):
            product *= some[i]
        likelihood -= math.log(product)
    return -2 * likelihood


@summing_inner
def _derivatives(work: Workspace, n_terms: int) -> None:
    """The gradient, and the curvature's lower triangle."""
    n_classes, n = work.outcomes.shape
    edges, n_groups, curvature = work.edges, len(work.edges) - 1, work.factors
    gradient, weights, weighted = work.by_coefficient[0], work.by_sample[0], work.by_sample[1]
    for row in range(n_groups * n_classes):
        for column in range(row):
            curvature[row, column] = 0.0
    for k in range(n_classes):
        own, outcome = work.fitted[k], work.outcomes[k]
        for i in range(n):
            weighted[i] = outcome[i] - own[i]
        for group in range(n_groups):
            gradient[group * n_classes + k] = _sum(weighted[edges[group] : edges[group + 1]])
        for j in range(n_terms):
            gradient[(n_groups + j) * n_classes + k] = _dot(weighted, work.terms[j])
        for m in range(k + 1):
            other, same = work.fitted[m], 1.0 if m == k else 0.0
            for i in range(n):
                weights[i] = own[i] * (same - other[i])
            for j in range(-1, n_terms):
                term, values = work.terms[max(j, 0)], weights if j < 0 else weighted
                if j >= 0:
                    for i in range(n):
                        weighted[i] = weights[i] * term[i]
                for earlier in range(n_groups + j + 1):
                    if earlier < n_groups:
                        value = _sum(values[edges[earlier] : edges[earlier + 1]])
                    else:
                        value = _dot(values, work.terms[earlier - n_groups])
                    row, column = (earlier if j < 0 else n_groups + j), earlier
                    curvature[row * n_classes + k, column * n_classes + m] = value
                    curvature[row * n_classes + m, column * n_classes + k] = value


@summing_inner
def _solve(work: Workspace, size: int) -> float:
    """Factors the curvature, and gives the step and the fall in deviance that it promises."""
    matrix, promised = work.factors, 0.0
    gradient, change, before = (
        work.by_coefficient[0],
        work.by_coefficient[1],
        work.by_coefficient[2],
    )
    for j in range(size):
        before[j], change[j] = matrix[j, j], gradient[j]
    for j in range(size):
        pivot = matrix[j, j]
        inverse = 1 / pivot if pivot > _COLLINEAR * before[j] + 1e-14 else 0.0
        matrix[j, j] = pivot if inverse else 0.0
        for row in range(size - 1, j, -1):
            if matrix[row, j]:  # groups do not meet
                factor = matrix[row, j] * inverse
                for column in range(j + 1, row + 1):
                    matrix[row, column] -= factor * matrix[column, j]
                change[row] -= factor * change[j]
                matrix[row, j] = factor
        promised += change[j] * change[j] * inverse
        change[j] *= inverse
    for j in range(size - 1, 0, -1):
        for column in range(j):
            change[column] -= matrix[j, column] * change[j]
    return promised


@summing_kernel
def fit(work: Workspace, n_terms: int, precision: float) -> float:
    """The least deviance on the first terms, starting from the workspace's coefficients.

    `precision` is that of a normal prior on the gene terms of a pair's whole model.
    """
    n_classes = len(work.outcomes)
    size = (len(work.edges) - 1 + n_terms) * n_classes
    coefficients, change = work.coefficients, work.by_coefficient[1]
    first = size - GENE_TERMS * n_classes if precision else size
    with_prior, best, length, halvings = coefficients[first:size], math.inf, 1.0, 0
    for _ in range(_STEPS + _HALVINGS):
        deviance = _deviance(work, n_terms) + precision * _dot(with_prior, with_prior)
        if deviance > best + 1e-9:
            length, halvings = length / 2, halvings + 1
            if halvings > _HALVINGS:
                break
            for j in range(size):
                coefficients[j] -= length * change[j]
            continue
        best = deviance
        _derivatives(work, n_terms)
        for j in range(first, size):
            work.by_coefficient[0, j] -= precision * coefficients[j]
            work.factors[j, j] += precision
        promised, length = _solve(work, size), 1.0
        if promised < _CLOSE:
            best -= promised
        elif promised > 2 * deviance:  # no step can gain so much
            length = math.sqrt(2 * deviance / promised)
        for j in range(size):
            coefficients[j] += length * change[j]
        if promised < _CLOSE:
            break
    return max(best, 0.0)


@summing_kernel
def set_genes(work: Workspace, start: Any, a: Any, b: Any) -> None:
    """Readies a pair's fit, from the coefficients of the model without genes."""
    first = len(work.terms) - GENE_TERMS
    for i in range(len(a)):  # one order of the two, so that either gives the same bits
        if a[i] != b[i]:
            a, b = (a, b) if a[i] < b[i] else (b, a)
            break
    for place, gene in ((first, a), (first + 2, b)):
        line, square = work.terms[place], work.terms[place + 1]
        for i in range(len(gene)):
            line[i] = gene[i]
            square[i] = line[i] * line[i]
    one, other, product = work.terms[first], work.terms[first + 2], work.terms[first + 4]
    for i in range(len(product)):
        product[i] = one[i] * other[i]
    for j in range(len(start)):
        work.coefficients[j] = start[j]


@summing_kernel
def likelihood_ratios(
    work: Workspace, start: Any, rows: Any, columns: Any, pairs: Any, out: Any
) -> None:
    for p in range(len(pairs)):
        set_genes(work, start, rows[pairs[p, 0]], columns[pairs[p, 1]])
        without = fit(work, len(work.terms) - 1, 0.0)
        gain = without - fit(work, len(work.terms), 0.0) if without > 1e-3 else 0.0
        out[p] = gain if gain > _CLOSE else 0.0


@summing_kernel
def fit_genes(work: Workspace, start: Any, genes: Any, out: Any) -> None:
    """`out[class, gene, sample]`: the probabilities that each gene and its square give alone."""
    for g in range(len(genes)):
        set_genes(work, start, genes[g], genes[g])
        fit(work, len(work.terms) - GENE_TERMS + 2, 0.0)
        for k in range(len(out)):
            for i in range(out.shape[2]):
                out[k, g, i] = work.fitted[k, i]
