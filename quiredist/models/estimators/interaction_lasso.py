"""The lasso over genes and all their products, as a scikit-learn regressor."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from quiredist.engine.launch import open_runner
from quiredist.models.estimators.input import ScoredByName
from quiredist.pairs.product_passes import tile_mapper
from quiredist.solvers.lasso.path import lasso_path
from quiredist.solvers.products import KIND_NAMES, ProductDesign


class InteractionLasso(ScoredByName, RegressorMixin, BaseEstimator):
    """Minimises (1/2n)·RSS + alpha·‖w‖₁ exactly, over all genes and all products of two genes.

    Every term is standardised inside, and an intercept is fitted.

    Parameters
    ----------
    alpha : the penalty, on the standardised scale.
    form : "raw" for g(x_j·x_k), or "centred" for g(x_j)·g(x_k), where g standardises.
    product_penalty : how many times more a product's weight is penalised than a gene's.
    workers : local cores for the passes over the pairs (default all).
    client : a Dask client or a scheduler's address, to run those passes there instead.

    Attributes
    ----------
    terms_ : DataFrame of the selected terms (kind, gene_a, gene_b, weight), largest first.
        Genes are column names, or positions if X had none.
    coef_ : the weights, in the order of `terms_`.
    intercept_ : the intercept.
    alpha_max_ : the least alpha at which no term is selected.
    dual_gap_ : the duality gap over all terms, as a share of the objective.
    """

    def __init__(
        self,
        alpha: float = 0.1,
        *,
        form: str = "raw",
        product_penalty: float = 1.0,
        workers: int | None = None,
        client: Any = None,
    ) -> None:
        self.alpha = alpha
        self.form = form
        self.product_penalty = product_penalty
        self.workers = workers
        self.client = client

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        X, y = self._training_input(X, y)
        X, y = validate_data(self, X, y, dtype=[np.float64, np.float32], y_numeric=True)
        design = ProductDesign(X, form=self.form, penalties=(1, self.product_penalty, 1))
        with open_runner(self.workers, self.client) as runner:
            path = lasso_path(design, y, alphas=[float(self.alpha)], map_tiles=tile_mapper(runner))
        order = np.argsort(-np.abs(path.weights[0]), kind="stable")
        self._terms = path.terms[order]
        self.coef_ = path.weights[0, order]
        self.intercept_ = float(path.intercepts[0])
        self.alpha_max_ = path.alpha_max
        self.dual_gap_ = float(path.gaps[0])
        # A single gene's second position is −1, which picks the None.
        names = np.array(
            [*(range(design.n_genes) if self._columns is None else self._columns), None], object
        )
        self.terms_ = pd.DataFrame(
            {
                "kind": np.array(KIND_NAMES)[self._terms.kinds],
                "gene_a": names[self._terms.pairs[:, 0]],
                "gene_b": names[self._terms.pairs[:, 1]],
                "weight": self.coef_,
            }
        )
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, self._new_input(X), dtype=[np.float64, np.float32], reset=False)
        return self._terms.columns(X) @ self.coef_ + self.intercept_

    def __sklearn_clone__(self) -> Self:
        """Clones share the client, since a live connection cannot be copied."""
        return type(self)(**self.get_params(deep=False))
