"""The pairs of one tile that correlate most with each of some residuals.

A gene is z + m: standardised values z and a shift m, which is mean/spread for raw products and 0
for centred ones. For a residual r that sums to zero, with g = z·r, a pair's gradient is
(Σ r·z_j·z_k + m_j·g_k + m_k·g_j) / spread_jk. Float32 gives upper bounds, float64 decides.

The sum is bounded in the cheapest way that excludes most pairs: by Cauchy-Schwarz alone, or by one
matrix product for the mean of the residuals and Cauchy-Schwarz for each one's distance from it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from quiredist.jit import inner, lean_kernel, summing_inner, summing_kernel
from quiredist.solvers.blas import dot, single_row_products
from quiredist.solvers.term_columns import CONSTANT, moments
from quiredist.solvers.vectors import Floats, Ints

Singles = NDArray[np.float32]

ROWS, COLUMNS = 128, 512  # a patch of the tile that stays in the cache
EPSILON = 2.0**-23
# Once a bound lets more pairs through in vain, a tighter one is cheaper.
WASTED_SHARE, WASTED_ALLOWANCE = 0.03, 500.0
# What `gene_sums` holds for a gene. e_j·e_k bounds the sum without, or beyond, the matrix product.
G, E_WITHOUT, E_BEYOND, G_RANGE = range(4)

Block = tuple[Floats, Singles, Singles, Singles, Singles]


@lean_kernel
def inverse_spreads(means: Floats, squares: Floats, out: Singles) -> None:
    """Upper bounds of 1/spread, to rounding, from products' first two moments."""
    for j in range(len(means)):
        for k in range(means.shape[1]):
            variance = squares[j, k] * (1 - 1e-12) - means[j, k] * means[j, k]
            variance = max(variance, 0.25 * CONSTANT**2 * squares[j, k], 1e-30)
            out[j, k] = np.float32(1) / np.sqrt(np.float32(variance)) if squares[j, k] > 0 else 0


def gene_sums(
    z: Floats, shifts: Floats, residuals: Floats, mean: Floats
) -> tuple[Singles, Singles]:
    """each[gene, residual, 3], and joint[4, gene], which bounds all the residuals at once."""
    each = np.empty((len(z), len(residuals), 3), np.float32)
    joint = np.empty((4, len(z)), np.float32)
    _gene_sums(z, shifts, residuals, mean, each, joint)
    return each, joint


@summing_kernel
def _gene_sums(
    z: Floats, shifts: Floats, residuals: Floats, mean: Floats, each: Singles, joint: Singles
) -> None:
    n = z.shape[1]
    size = np.sqrt(dot(residuals[0], residuals[0])) + 1e-300
    for j in range(len(z)):
        lowest, highest, most_without, most_beyond = np.inf, -np.inf, 0.0, 0.0
        for t in range(len(residuals)):
            g = without = beyond = 0.0
            for i in range(n):
                square = z[j, i] * z[j, i]
                g += z[j, i] * residuals[t, i]
                without += square * abs(residuals[t, i])
                beyond += square * abs(residuals[t, i] - mean[i])
            rounding = 16 * EPSILON * (size * shifts[j] * shifts[j] + g * g / size)
            beyond = np.sqrt(beyond + (n + 16) * EPSILON * (without + beyond) + rounding)
            without = np.sqrt(without * (1 + 16 * EPSILON) + rounding)
            each[j, t, G], each[j, t, E_WITHOUT], each[j, t, E_BEYOND] = g, without, beyond
            lowest, highest = min(lowest, g), max(highest, g)
            most_without, most_beyond = max(most_without, without), max(most_beyond, beyond)
        joint[G, j], joint[G_RANGE, j] = (highest + lowest) / 2, (highest - lowest) / 2
        joint[E_WITHOUT, j], joint[E_BEYOND, j] = most_without, most_beyond


@summing_inner
def _joint_bounds(
    products: Singles,
    inverse: Singles,
    row: tuple[Any, Any, Any, Any],
    columns: tuple[Singles, Singles, Singles, Singles],
    limit: Any,
    over: NDArray[np.bool_],
) -> None:
    """Mark the pairs of one gene that may exceed the limit. Genes come as (m, g, g's range, e)."""
    m, g, g_range, e = columns
    for k in range(len(m)):
        middle = abs(products[k] + row[0] * g[k] + row[1] * m[k])
        margin = abs(row[0]) * g_range[k] + row[2] * abs(m[k]) + row[3] * e[k]
        over[k] = (middle + margin) * inverse[k] > limit


@summing_inner
def _column(first: Floats, second: Floats, raw: bool, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = first[i] * second[i]
    if raw:
        mean, spread = moments(out)
        factor = 1 / spread if spread > 0 else 0.0
        for i in range(len(out)):
            out[i] = (out[i] - mean) * factor


@inner
def _push(scores: Floats, places: Ints, score: float, place: int) -> None:
    """Replace the least of a min-heap."""
    at = 0
    while 2 * at + 1 < len(scores):
        child = 2 * at + 1
        if child + 1 < len(scores) and scores[child + 1] < scores[child]:
            child += 1
        if scores[child] >= score:
            break
        scores[at], places[at] = scores[child], places[child]
        at = child
    scores[at], places[at] = score, place


@inner
def _multiply(
    rows: Singles, columns: Singles, mean: Singles, weighted: Singles, out: Singles
) -> None:
    for j in range(len(rows)):
        for i in range(len(mean)):
            weighted[j, i] = rows[j, i] * mean[i]
    single_row_products(weighted[: len(rows)], columns, out)


def search(
    rows: Block,
    columns: Block,
    diagonal: bool,
    raw: bool,
    packed_inverse: NDArray[np.uint16],
    residuals: Floats,
    mean: Floats,
    scores: Floats,
    places: Ints,
) -> bool:
    """Keep each residual's best pairs in the heaps scores[residual] and places[residual].

    `rows` and `columns` hold z + m, z in float32, m and `gene_sums`. A place is
    row · (number of columns) + column. The heaps start full of the least score of interest.
    Gives up, returning False, if the residuals are too unlike to share a matrix product.
    """
    inverse, over = np.full(COLUMNS, 1 + 8 * EPSILON, np.float32), np.zeros(COLUMNS, np.bool_)
    n = len(mean)
    patch = np.zeros((min(ROWS, len(rows[0])), min(COLUMNS, len(columns[0]))), np.float32)
    views = inverse, inverse.view(np.uint32), over, over.view(np.uint64)
    scratch: tuple[Any, ...] = (*views, patch, np.empty((ROWS, n), np.float32), np.empty(n))
    query: tuple[Any, ...] = residuals, mean.astype(np.float32), scores, places
    return _search(*rows, *columns, diagonal, raw, packed_inverse, *query, *scratch)


@lean_kernel
def _search(
    row_genes: Floats,
    row_z: Singles,
    row_m: Singles,
    row_each: Singles,
    row_joint: Singles,
    genes: Floats,
    z: Singles,
    m: Singles,
    each: Singles,
    joint: Singles,
    diagonal: bool,
    raw: bool,
    packed_inverse: NDArray[np.uint16],
    residuals: Floats,
    mean: Singles,
    scores: Floats,
    places: Ints,
    inverse: Singles,
    bits: NDArray[np.uint32],
    over: NDArray[np.bool_],
    any_of_eight: NDArray[np.uint64],
    products: Singles,
    weighted: Singles,
    column: Floats,
) -> bool:
    n_residuals, n = residuals.shape
    e, credit = E_WITHOUT if raw else E_BEYOND, WASTED_ALLOWANCE
    for top in range(0, len(row_genes), ROWS):
        bottom = min(top + ROWS, len(row_genes))
        for left in range(top if diagonal else 0, len(genes), COLUMNS):
            right = min(left + COLUMNS, len(genes))
            width = right - left
            for k in range(width, COLUMNS):
                over[k] = False
            multiplied = False
            for j in range(top, bottom):
                if credit < 0 and e == E_WITHOUT:
                    e, credit = E_BEYOND, WASTED_ALLOWANCE
                elif credit < 0 and n_residuals > 1:
                    return False
                if e == E_BEYOND and not multiplied:
                    _multiply(row_z[top:bottom], z[left:right], mean, weighted, products)
                    multiplied = True
                if raw:
                    packed = packed_inverse[j, left:right]
                    for k in range(width):
                        bits[k] = np.uint32(packed[k]) << 16
                limit = np.inf
                for t in range(n_residuals):
                    limit = min(limit, scores[t, 0])
                sums = products[j - top if multiplied else 0]  # zeros until the first product
                _joint_bounds(
                    sums,
                    inverse,
                    (row_m[j], row_joint[G, j], row_joint[G_RANGE, j], row_joint[e, j]),
                    (
                        m[left:right],
                        joint[G, left:right],
                        joint[G_RANGE, left:right],
                        joint[e, left:right],
                    ),
                    np.float32(limit * (1 - EPSILON)),
                    over,
                )
                credit += WASTED_SHARE * width
                for eight in range((width + 7) // 8):
                    if not any_of_eight[eight]:
                        continue
                    for k in range(left + 8 * eight, left + 8 * eight + 8):
                        if not over[k - left] or (diagonal and k <= j):
                            continue
                        built = kept = False
                        for t in range(n_residuals):
                            linear = row_m[j] * each[k, t, G] + row_each[j, t, G] * m[k]
                            bound = abs(sums[k - left] + linear) + row_each[j, t, e] * each[k, t, e]
                            if bound * inverse[k - left] > scores[t, 0]:
                                if not built:
                                    _column(row_genes[j], genes[k], raw, column)
                                    built = True
                                score = abs(dot(column, residuals[t]))
                                if score > scores[t, 0]:
                                    _push(scores[t], places[t], score, j * len(genes) + k)
                                    kept = True
                        if not kept:
                            credit -= 1.0 if built else 10 / n
    return True
