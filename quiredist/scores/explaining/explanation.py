"""Why a pair scores high: a sample-wide factor, a linear effect, or a real interaction.

    level = sample_level(values[reference_genes(gene_names, n_samples)])   # as scanned
    kinds = explain_pairs(score, values, pairs, grids, labels, level, significance.chance_score)
    findings = count_findings(significance, scores, kinds)

Each pair is explained on its own, so a long list can be cut into tasks.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quiredist.scores.explaining.class_models import grid_bits, linear_bits, standardize
from quiredist.scores.grid import Grids
from quiredist.scores.pair_score import PairScore
from quiredist.scores.scale import Scale
from quiredist.stats.significance import SIGNIFICANCE_LEVEL, Significance

SAMPLE_WIDE, ADDITIVE, INTERACTION = "sample-wide", "additive", "interaction"
ONE_GENE, BOTH_GENES = "one-gene", "both-genes"  # see `gene_credit`
UNEXPLAINED = "none"  # what may be chance is not called an interaction

_MIN_LEVEL_GENES = 3  # besides the pair; fewer are not sample-wide
_MIN_CORRELATION = 0.2
# Shares of the pair's score above chance. A top pair owes part of its score to luck, which
# neither the level nor the adjusted genes repeat, so "the same" has to mean less than all of it.
_SWAP_KEEPS = 0.75
_REMOVAL_LEAVES = 0.5
_VALUES_PER_BATCH = 2**16


@dataclass(frozen=True, eq=False)
class SampleLevel:
    """How high each sample's genes are overall: the sum of their standardised log values.

    Background-subtracted intensities get a second level, of the genes that are never negative:
    brightness pushes negative values down, and so cancels out of the sum over all genes.
    """

    scale: Scale
    of_all: NDArray[np.float64] | None  # None where too few genes make up a level
    of_positive: NDArray[np.float64] | None

    def without(self, a: NDArray[Any], b: NDArray[Any]) -> Iterator[NDArray[np.float64]]:
        """Each level `[pair, sample]` of the other genes, since a pair shapes a small panel's."""
        terms_a, terms_b = _level_terms(a, self.scale), _level_terms(b, self.scale)
        if self.of_all is not None:
            yield self.of_all - terms_a - terms_b
        if self.of_positive is not None:
            yield self.of_positive - terms_a * _never_negative(a) - terms_b * _never_negative(b)


def sample_level(reference: NDArray[Any], scale: Scale | None = None) -> SampleLevel:
    """The level of `reference[gene, sample]`: all genes, or hundreds that stand for them."""
    scale = scale or Scale.of(reference)

    def total(chosen: NDArray[np.bool_]) -> NDArray[np.float64] | None:
        genes = np.flatnonzero(chosen)
        if len(genes) - 2 < _MIN_LEVEL_GENES:
            return None
        blocks = (reference[genes[batch]] for batch in batches(len(genes), reference.shape[1]))
        return np.sum([_level_terms(batch, scale).sum(axis=0) for batch in blocks], axis=0)

    varies, positive = np.ptp(reference, axis=1) > 0, _never_negative(reference)[:, 0]
    subtracted = scale.raw and not positive.all()
    return SampleLevel(scale, total(varies), total(varies & positive) if subtracted else None)


def _never_negative(values: NDArray[Any]) -> NDArray[np.bool_]:
    return values.min(axis=1, keepdims=True) >= 0


def _level_terms(values: NDArray[Any], scale: Scale) -> NDArray[np.float64]:
    return np.clip(standardize(scale.to_log(values)), -4, 4)


def batches(n_rows: int, n_samples: int) -> list[slice]:
    size = max(16, _VALUES_PER_BATCH // n_samples)
    return [slice(start, start + size) for start in range(0, n_rows, size)]


def explain_pairs(
    score: PairScore,
    values: NDArray[Any],
    pairs: NDArray[np.integer],
    grids: Grids,
    labels: NDArray[np.integer],
    level: SampleLevel,
    chance_score: float,
) -> list[str]:
    """The explanation of each of `pairs[m, 2]`, rows of `values[gene, sample]` with these grids."""
    kinds: list[str] = []
    for batch in batches(len(pairs), len(labels)):
        a, b = values[pairs[batch, 0]], values[pairs[batch, 1]]
        additive = _is_additive(a, b, grids[batch], labels, level.scale)
        scores = grids.scores[batch]
        logs = level.scale.to_log(a), level.scale.to_log(b)
        wide = np.zeros(len(a), np.bool_)
        for levels in level.without(a, b):
            wide |= _is_sample_wide(score, *logs, levels, scores, labels, chance_score, additive)
        kinds += np.select([wide, additive], [SAMPLE_WIDE, ADDITIVE], INTERACTION).tolist()
    return kinds


def _is_additive(
    a: NDArray[Any], b: NDArray[Any], grids: Grids, labels: NDArray[Any], scale: Scale
) -> NDArray[np.bool_]:
    linear = linear_bits(scale.to_log(a), scale.to_log(b), labels)
    if scale.raw:
        linear = np.maximum(linear, linear_bits(a.astype(np.float64), b.astype(np.float64), labels))
    return (linear > 0) & (linear >= grid_bits(grids, a, b, labels))


def _is_sample_wide(
    score: PairScore,
    a: NDArray[Any],
    b: NDArray[Any],
    levels: NDArray[np.float64],
    scores: NDArray[np.float64],
    labels: NDArray[Any],
    chance_score: float,
    additive: NDArray[np.bool_],
) -> NDArray[np.bool_]:
    """`a`, `b` and `levels` are `[pair, sample]`, on a log scale."""
    a_follows, a_rest = remove_level(a, levels, labels)
    b_follows, b_rest = remove_level(b, levels, labels)
    excess = np.abs(scores) - chance_score

    def share_kept(x: NDArray[Any], y: NDArray[Any], where: NDArray[np.bool_]) -> NDArray[Any]:
        """The share of each pair's excess that the pair (x, y) has, and 0 outside `where`."""
        shares = np.zeros(len(scores))
        chosen = np.flatnonzero(where & (excess > 0))
        if len(chosen):
            pairs = np.arange(2 * len(chosen)).reshape(2, -1).T.copy()
            grids = score.grids(np.concatenate([x[chosen], y[chosen]]), pairs, labels)
            new = np.sign(scores[chosen]) * grids.scores
            shares[chosen] = (new - chance_score) / excess[chosen]
        return shares

    swapped = np.maximum(share_kept(a, levels, b_follows), share_kept(levels, b, a_follows))
    wide = swapped >= _SWAP_KEEPS
    # Removing the level also blurs a real pattern in the values as given. So it counts only where
    # the level can partly stand in for a partner, or where a line says all that the grid says.
    suspect = ~wide & (a_follows | b_follows) & (excess > 0)
    suspect &= additive | (swapped >= _REMOVAL_LEAVES)
    return wide | (suspect & (share_kept(a_rest, b_rest, suspect) < _REMOVAL_LEAVES))


def remove_level(
    logs: NDArray[np.float64], levels: NDArray[np.float64], labels: NDArray[Any]
) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """Whether each gene follows the level, and the gene without it.

    Slopes are taken within classes: in a panel of markers the level is the class, and a gene does
    not follow it just by being a marker too.
    """
    members = labels == np.arange(labels.max() + 1)[:, None]
    averaging = (members / members.sum(axis=1, keepdims=True)).T
    gene, level = (rows - (rows @ averaging)[:, labels] for rows in (logs, levels))
    unit_level = standardize(level)
    correlation = (standardize(gene) * unit_level).mean(axis=1)
    follows = np.abs(correlation) > max(_MIN_CORRELATION, 2 / np.sqrt(len(labels)))
    slopes = np.zeros(len(logs))
    np.divide(correlation * gene.std(axis=1), level.std(axis=1), out=slopes, where=follows)
    return follows, logs - slopes[:, None] * levels


@dataclass(frozen=True, eq=False)
class Findings:
    """The pairs with q below the level. The counts after the first add up to it."""

    n_significant: int
    n_interaction: int
    n_additive: int
    n_both_genes: int
    n_one_gene: int
    n_sample_wide: int
    n_carried: int  # pass only because the sample-wide and one-gene pairs lower the bar
    n_unexamined: int  # beyond the reported list, so without an explanation
    headline: NDArray[np.bool_]  # per reported pair: whether it counts as a finding

    @property
    def n_headline(self) -> int:
        """The findings; a lower bound while `n_unexamined` is above 0."""
        return self.n_interaction + self.n_additive + self.n_both_genes


def all_significant(significance: Significance, scores: ArrayLike) -> Findings:
    """For the interaction test, whose significant pairs are all findings."""
    n = significance.n_significant()
    return Findings(n, n, 0, 0, 0, 0, 0, 0, significance.q_values(scores) < SIGNIFICANCE_LEVEL)


def count_findings(
    significance: Significance,
    scores: ArrayLike,
    explanations: ArrayLike,
    level: float = SIGNIFICANCE_LEVEL,
) -> Findings:
    """Sort a scan's significant pairs, given the scores and explanations of its best ones."""
    kinds = np.asarray(explanations, dtype=str)
    significant = significance.q_values(scores) < level
    wide, one_gene = kinds == SAMPLE_WIDE, kinds == ONE_GENE
    headline = significance.stand_without(scores, wide | one_gene, level)
    n_significant = significance.n_significant(level)
    return Findings(
        n_significant=n_significant,
        n_interaction=int(np.sum(headline & (kinds == INTERACTION))),
        n_additive=int(np.sum(headline & (kinds == ADDITIVE))),
        n_both_genes=int(np.sum(headline & (kinds == BOTH_GENES))),
        n_one_gene=int(np.sum(significant & one_gene)),
        n_sample_wide=int(np.sum(significant & wide)),
        n_carried=int(np.sum(significant & ~wide & ~one_gene & ~headline)),
        n_unexamined=n_significant - int(significant.sum()),
        headline=headline,
    )
