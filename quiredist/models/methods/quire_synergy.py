"""`quire+synergy`: QUIRE's last lasso also gets the pairs that a scan of the training finds."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from quiredist.models.methods.quire import Quire
from quiredist.models.methods.scans import best_pairs
from quiredist.models.methods.sparse import Setting
from quiredist.models.model import ClassModel
from quiredist.models.scorers.grids import GridScorer, GridTerm
from quiredist.models.scorers.linear import LinearScorer
from quiredist.models.training import Training
from quiredist.scores.mic3d import Mic3d
from quiredist.scores.pair_score import PairScore
from quiredist.solvers.lasso.path import lasso_path

MAX_PAIRS = 100
ADMITTED = "scanned_pairs"  # among the tuned settings: how many the lasso could choose from


@dataclass(frozen=True)
class QuireSynergy(Quire):
    """Inner folds scan for themselves: pairs chosen with their held-out labels would flatter a
    small penalty and a steep calibration. Where the training has no pair to offer, it is QUIRE.
    """

    description = "Chowdhury et al. 2013, with the significant pairs of a scan"
    on_driver = judges_pairs = True
    pair_score = Mic3d()

    @property
    def plain(self) -> Quire:
        return Quire(**vars(self))

    def fit_class(self, training: Training, target: int) -> ClassModel:
        count = len(self.admitted_pairs(training))
        fit_class = super().fit_class if count else self.plain.fit_class
        part = fit_class(training, target)
        return replace(part, tuned=part.tuned | {ADMITTED: count})

    def scorer(self, training: Training, target: int, setting: Setting) -> LinearScorer:
        if setting.get(ADMITTED) == 0:  # spares each resample its scan
            return self.plain.scorer(training, target, setting)
        return super().scorer(training, target, setting)

    def _path(self, training: Training, target: int, setting: Setting, ratios: np.ndarray) -> Any:
        if not (pairs := self.admitted_pairs(training)):
            return super()._path(training, target, setting, ratios)
        y, patients = training.outcome(target), training.design.patient_of
        grids, columns = zip(*(pair.fitted(training.x, y, patients) for pair in pairs), strict=True)
        design, genes = self.design(training, target, setting, np.column_stack(columns))
        path = lasso_path(
            design, training.response(target, self.loss), ratios=ratios, loss=self.loss
        )

        is_grid = path.terms.pairs[:, 0] >= len(genes)
        linear = LinearScorer.of_terms(path.terms[~is_grid], genes, path.weights.T[~is_grid])
        used = path.terms[is_grid]
        centres = used.offsets[:, 0] + used.centres
        chosen = tuple(
            replace(grids[column - len(genes)], centre=float(centre), scale=float(scale))
            for column, centre, scale in zip(used.pairs[:, 0], centres, used.scales, strict=True)
        )
        weights = np.vstack([linear.weights, path.weights.T[is_grid]])
        return GridScorer(linear.terms, chosen, weights)

    def admitted_pairs(self, training: Training) -> list[GridTerm]:
        """The scan's best findings, on their grids, with no rates yet.

        Rank alone would not do: the best noise pair of a genome looks strong on the samples that
        chose it, and would push real genes out.
        """
        score = self.score_on(training.device)
        return training.cached(("admitted pairs", repr(score)), lambda: _admit(training, score))


def _admit(training: Training, score: PairScore) -> list[GridTerm]:
    best = best_pairs(training, score, significance=True)
    assert best.findings is not None
    assert best.q_values is not None
    admitted = best.findings[:MAX_PAIRS]
    if not len(admitted):
        return []
    pairs, labels = best.pairs[admitted], training.design.outcome.present().codes
    genes, rows = np.unique(pairs, return_inverse=True)
    grids = score.grids(np.ascontiguousarray(training.x[:, genes].T), rows, labels)
    return [
        GridTerm(
            (first, second),
            (grid.cuts_a, grid.cuts_b),
            np.zeros((len(grid.cuts_a) + 1, len(grid.cuts_b) + 1)),
            float(q_value),
        )
        for (first, second), grid, q_value in zip(
            pairs.tolist(), grids, best.q_values[admitted], strict=True
        )
    ]
