"""The gene rankers as scikit-learn selectors."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from quiredist.cohort.design import Design
from quiredist.engine.launch import open_runner
from quiredist.errors import InputError
from quiredist.io.names import as_text
from quiredist.knowledge.matching import match_knowledge
from quiredist.models.estimators.input import MatchedByName
from quiredist.models.methods.rankers import RANKERS, by_synergy
from quiredist.models.training import Training
from quiredist.scores.catalogue import find_score


class RankSelector(MatchedByName, SelectorMixin, BaseEstimator):
    """Keeps the `n_genes` best genes, or all that vary if they are fewer.

    Attributes
    ----------
    ranked_genes_
        Their positions, best first. `transform` keeps the order of the input's columns.
    """

    _ranker: ClassVar[str]

    def __init__(self, n_genes: int = 200) -> None:
        self.n_genes = n_genes

    def fit(self, X: Any, y: Any) -> Self:
        if not isinstance(self.n_genes, int | np.integer) or self.n_genes < 1:
            raise InputError(f"n_genes must be a whole number of at least 1, not {self.n_genes!r}.")
        X, y = self._training_input(X, y)
        columns = self._columns
        x, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError("y has only one class. Give samples of two or more.")
        # Names settle ties. Padded numbers sort as the positions do.
        genes = [f"{g:09d}" for g in range(x.shape[1])]
        genes = genes if columns is None else [as_text(name) for name in columns]
        self._keep(Training(x, Design.of(labels), genes, match_knowledge([], None, None)))
        return self

    def transform(self, X: Any) -> Any:
        return super().transform(self._new_input(X))

    def _keep(self, training: Training) -> None:
        self.ranked_genes_ = RANKERS[self._ranker](training, self.n_genes).genes

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "ranked_genes_")
        return np.isin(np.arange(self.n_features_in_), self.ranked_genes_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class MicSelector(RankSelector):
    """The genes of largest MIC(X; Y). `ranked_genes_` holds their positions, best first."""

    _ranker = "mic"


class FSelector(RankSelector):
    """The genes of largest F, or of two classes |t|. `ranked_genes_` holds them, best first."""

    _ranker = "f"


class MrmrSelector(RankSelector):
    """Minimum redundancy, maximum relevance (MIQ). `ranked_genes_` holds them, best first."""

    _ranker = "mrmr"


class RfeSelector(RankSelector):
    """The genes that last longest in SVM-RFE. `ranked_genes_` holds them, best first."""

    _ranker = "rfe"


class TsgSelector(RankSelector):
    """Top-scoring genes: the best pair by χ², then the genes that add most χ² with those so far.

    `workers` and `client` run the scan for that pair. `ranked_genes_` holds the genes, best first.
    """

    _ranker = "tsg"

    def __init__(
        self, n_genes: int = 200, *, workers: int | None = None, client: Any = None
    ) -> None:
        self.n_genes = n_genes
        self.workers = workers
        self.client = client

    def _keep(self, training: Training) -> None:
        with open_runner(self.workers, self.client) as training.runner:
            super()._keep(training)


class SynergySelector(RankSelector):
    """The genes of a scan's best pairs, from the best pair down, with repeats removed.

    Parameters
    ----------
    n_genes
        How many genes to keep.
    pair_score, device
        As `score` and `device` of `scan`. (To scikit-learn, `score` is a method.)
    workers, client
        Local cores, or a Dask client or scheduler address. scikit-learn cannot clone a client,
        so give the address inside cross-validation.

    Attributes
    ----------
    ranked_genes_
        The genes' positions, best first.
    pairs_
        [pair, 2]: the pairs that brought a new gene, best first.
    """

    def __init__(
        self,
        n_genes: int = 200,
        *,
        pair_score: Any = "mic3d",
        workers: int | None = None,
        client: Any = None,
        device: str = "cpu",
    ) -> None:
        self.n_genes = n_genes
        self.pair_score = pair_score
        self.workers = workers
        self.client = client
        self.device = device

    def _keep(self, training: Training) -> None:
        score = find_score(self.pair_score, self.device)
        with open_runner(self.workers, self.client) as training.runner:
            found = by_synergy(training, self.n_genes, score)
        self.ranked_genes_, self.pairs_ = found.genes, found.pairs
