"""Terms (genes, products, network edges), and the design of all of them, which is never built."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quiredist.errors import InputError
from quiredist.solvers import term_columns
from quiredist.solvers.vectors import Floats, Ints, are_among

GENE, PRODUCT, EDGE = 0, 1, 2
KIND_NAMES = ("gene", "product", "edge")
FORMS = ("raw", "centred")
LARGEST_VALUE = 1e70  # its fourth power, summed, is still a float64


@dataclass(frozen=True)
class Terms:
    """Term t of genes (j, k) is ((x_j − offsets[t, 0])·(x_k − offsets[t, 1]) − centre) / scale.

    A single gene has k = −1 and no second factor. A scale of 0 marks a term that, or one of
    whose genes, was constant in training: its column is 0. `kinds` index `KIND_NAMES`.
    """

    pairs: Ints
    kinds: Ints
    offsets: Floats
    centres: Floats
    scales: Floats

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, which: Any) -> Self:
        """The terms at a mask, a slice or an array of positions."""
        return type(self)(**{name: values[which] for name, values in vars(self).items()})

    def columns(self, x: ArrayLike) -> Floats:
        """[sample, term] for x[sample, gene]. Only the terms' own genes are read."""
        genes, pairs = _genes_of(np.asarray(x), self.pairs)
        return replace(self, pairs=pairs).rows(genes).T

    def rows(self, genes: Floats, centre: bool = False) -> Floats:
        """[term, sample] for contiguous float64 genes[gene, sample]."""
        out = np.empty((len(self), genes.shape[1]))
        numbers: Any = [_plain(a, np.float64) for a in (self.offsets, self.centres, self.scales)]
        term_columns.evaluate(genes, _plain(self.pairs, np.int64), centre, out, *numbers)
        return out


def standardised_terms(x: ArrayLike, pairs: ArrayLike, form: str = "raw") -> Terms:
    """The terms at pairs[term, 2], standardised on x[sample, gene]. Pairs are of kind PRODUCT."""
    _check_form(form)
    pairs = np.array(pairs, dtype=np.int64).reshape(-1, 2)
    return replace(_describe(*_genes_of(np.asarray(x), pairs), form), pairs=pairs)


class ProductDesign:
    """Genes 0 to n_paired − 1 of x[sample, gene], all their products, and `edges` among any genes.

    "raw" products are g(x_j·x_k) and "centred" ones g(x_j)·g(x_k), where g standardises.
    `penalties` multiply alpha for genes, products and edges. An edge that is also a product is
    one column, with the smaller penalty. Edges from a gene to itself are left out.
    `extra[sample, column]` are further single terms; they count as the genes after the last.

    A term's key is j for a gene and (j + 1)·n_genes + k for a pair j < k, so genes sort first.
    """

    def __init__(
        self,
        x: ArrayLike,
        *,
        form: str = "raw",
        n_paired: int | None = None,
        edges: ArrayLike | None = None,
        penalties: Sequence[float] = (1, 1, 1),
        genes: bool = True,
        products: bool = True,
        extra: Floats | None = None,
    ) -> None:
        _check_form(form)
        x = np.asarray(x)
        if x.ndim != 2 or not x.size:
            raise InputError(f"Expected a matrix of samples × genes, not shape {x.shape}.")
        self.form = form
        n_own = x.shape[1]
        x = x if extra is None else np.hstack([x, extra])
        self.n_samples, self.n_genes = x.shape
        self.n_paired = n_own if n_paired is None else n_paired
        if not 0 <= self.n_paired <= n_own:
            raise InputError(f"n_paired must be between 0 and {n_own}, not {n_paired}.")
        self.penalties = np.array(penalties, dtype=np.float64)
        if self.penalties.shape != (3,) or not all(0 < p < np.inf for p in self.penalties):
            raise InputError(
                f"Give three positive penalties (genes, products, edges), not {penalties}."
            )
        self.values = _plain(x.T, np.float64)  # [gene, sample]
        if not -LARGEST_VALUE < self.values.min() <= self.values.max() < LARGEST_VALUE:
            raise InputError("The matrix has missing, infinite or huge values. Impute them first.")
        self.has_products = products and self.n_paired > 1
        ends = np.sort(np.array([] if edges is None else edges, dtype=np.int64).reshape(-1, 2))
        if ends.size and not 0 <= ends.min() <= ends.max() < self.n_genes:
            raise InputError(f"Edges must join genes at positions 0 to {self.n_genes - 1}.")
        first, second = ends[ends[:, 0] != ends[:, 1]].T
        self._edge_keys = np.unique(pair_keys(first, second, self.n_genes))
        # The terms that are few enough to be built.
        singles = np.arange(self.n_paired * genes), np.arange(n_own, self.n_genes)
        self.listed_keys = np.concatenate([*singles, self._edge_keys])

    def terms(self, keys: Ints) -> Terms:
        above, last = np.divmod(keys, self.n_genes)
        single = above == 0
        pairs = np.empty((len(keys), 2), np.int64)
        pairs[:, 0], pairs[:, 1] = np.where(single, last, above - 1), np.where(single, -1, last)
        terms = _describe(self.values, pairs, self.form)
        if len(self._edge_keys):
            edge = are_among(keys, self._edge_keys)
            if self.has_products and self.penalties[PRODUCT] < self.penalties[EDGE]:
                edge &= last >= self.n_paired
            terms.kinds[edge] = EDGE
        return terms

    def solver_rows(self, keys: Ints) -> Floats:
        """[term, sample], centred and divided by the penalty factor, so that all share one λ."""
        terms = self.terms(keys)
        scales = terms.scales * self.penalties[terms.kinds]
        return replace(terms, scales=scales).rows(self.values, centre=True)


def pair_keys(first: Ints, second: Ints, n_genes: int) -> Ints:
    return (first + 1) * n_genes + second


def _describe(genes: Floats, pairs: Ints, form: str) -> Terms:
    kinds = np.where(pairs[:, 1] < 0, GENE, PRODUCT)
    terms = Terms(pairs, kinds, np.zeros(pairs.shape), np.zeros(len(pairs)), np.zeros(len(pairs)))
    term_columns.describe(genes, pairs, form == "raw", terms.offsets, terms.centres, terms.scales)
    return terms


def _genes_of(x: NDArray[Any], pairs: Ints) -> tuple[Floats, Ints]:
    """[gene, sample], with at least the pairs' genes, and the pairs' positions among them."""
    if x.ndim != 2 or (len(pairs) and (pairs.max() >= x.shape[1] or pairs[:, 0].min() < 0)):
        raise InputError(f"The terms use genes that a matrix of shape {x.shape} does not have.")
    if x.flags.f_contiguous and x.flags.writeable and x.dtype == np.float64:
        return _plain(x.T, np.float64), pairs
    used = np.zeros(x.shape[1], dtype=bool)
    used[pairs[pairs >= 0]] = True
    positions = np.cumsum(used) - 1
    return _plain(x.T[used], np.float64), np.where(pairs < 0, -1, positions[pairs])


def _plain(values: ArrayLike, dtype: type) -> NDArray[Any]:
    """The one layout that the kernels are compiled for."""
    array: NDArray[Any] = np.ascontiguousarray(values, dtype)
    return array if array.flags.writeable else array.copy()


def _check_form(form: str) -> None:
    if form not in FORMS:
        raise InputError(f"The product form must be 'raw' or 'centred', not {form!r}.")
