"""The latent overlapping group lasso as a scikit-learn regressor."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from quiredist.cohort.preparation.fitted import prepare
from quiredist.knowledge.matching import match_knowledge
from quiredist.models.estimators.input import ScoredByName
from quiredist.options.shared import Steps
from quiredist.solvers.group_lasso.path import group_lasso_path
from quiredist.solvers.groups import Groups, Weighting


class OverlappingGroupLasso(ScoredByName, RegressorMixin, BaseEstimator):
    """Minimises (1/2n)·RSS + alpha·Σ √|G|·‖v_G‖, where the genes' weights are Σ v_G.

    The selected genes are a union of groups. Genes are standardised inside, and an intercept is
    fitted.

    Parameters
    ----------
    groups : lists of genes, a mapping from names to lists of genes, or a GMT file. Genes are
        column names or positions. Names that X lacks are left out, and identical groups merged.
        Without groups this is the lasso.
    alpha : the penalty, on the standardised scale.
    singletons : whether a gene in no group is a group of its own. If not, it gets no weight.
    weighting : "sqrt", or "none" to drop the factor √|G|.

    Attributes
    ----------
    coef_, intercept_ : the model on the scale of X.
    standardised_coef_ : the weights per standard deviation, which compare between genes.
    groups_ : DataFrame of the selected groups (group, norm, genes), largest ‖v_G‖ first.
        Genes are column names, or positions if X had none.
    alpha_max_ : the least alpha at which no group is selected.
    dual_gap_ : the duality gap, as a share of the objective.
    """

    def __init__(
        self,
        groups: Any = None,
        alpha: float = 0.1,
        *,
        singletons: bool = True,
        weighting: Weighting = "sqrt",
    ) -> None:
        self.groups = groups
        self.alpha = alpha
        self.singletons = singletons
        self.weighting = weighting

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        X, y = self._training_input(X, y)
        x, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        positions = pd.RangeIndex(x.shape[1])
        # scikit-learn keeps only names that are text, but Entrez genes are named by numbers.
        labels = pd.Index(getattr(X, "columns", positions))
        names = [f"x{j}" for j in positions] if labels.equals(positions) else labels
        knowledge = match_knowledge(names, self.groups)
        sets = knowledge.collection()
        singletons = self.singletons or not sets.members
        groups = Groups.of(
            sets.members, x.shape[1], singletons=singletons, weighting=self.weighting
        )
        preparation, x = prepare(x, knowledge.genes, Steps())
        path = group_lasso_path(preparation.standardise(x), y, groups, alphas=[float(self.alpha)])

        self.standardised_coef_ = path.weights[0]
        self.coef_ = path.weights[0] / np.where(preparation.spreads > 0, preparation.spreads, 1)
        self.intercept_ = float(path.intercepts[0] - preparation.means @ self.coef_)
        self.alpha_max_ = path.alpha_max
        self.dual_gap_ = float(path.gaps[0])
        norms, selected = path.group_norms[0], []
        for g in np.argsort(-norms, kind="stable")[: np.count_nonzero(norms)]:
            genes = labels[groups[g]].tolist()
            selected.append((sets.names[g] if g < groups.n_given else genes[0], norms[g], genes))
        self.groups_ = pd.DataFrame(selected, columns=["group", "norm", "genes"])
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        x = validate_data(self, self._new_input(X), dtype=np.float64, reset=False)
        return x @ self.coef_ + self.intercept_
