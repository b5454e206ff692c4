"""Whether a pair owes a score such as `tsp` to both its genes, to one, or to a sample-wide factor.

Such scores are large as soon as one gene differs between the classes, whatever its partner. Models
are compared in bits saved, as in `class_models`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from quiredist.scores.explaining.class_models import linear_bits
from quiredist.scores.explaining.explanation import (
    BOTH_GENES,
    ONE_GENE,
    SAMPLE_WIDE,
    SampleLevel,
    batches,
    remove_level,
)
from quiredist.scores.pair_score import Floats, PairScore
from quiredist.stats.ranks import centred_ranks


def credit_genes(
    score: PairScore,
    values: NDArray[Any],
    pairs: NDArray[np.integer],
    labels: NDArray[np.integer],
    level: SampleLevel,
    n_genes: int,
) -> list[str]:
    """The explanation of each of `pairs[m, 2]`, rows of `values[gene, sample]`.

    The best of `n_genes` partners adds something by luck, so a partner has to pay for its choice.
    """
    prepared = score.prepare(values, int(labels.max()) + 1)
    logs = level.scale.to_log(values)
    alone = np.concatenate(
        [_curve_bits([logs[batch]], labels) for batch in batches(len(values), len(labels))]
    )
    kinds: list[str] = []
    for batch in batches(len(pairs), len(labels)):
        a, b = pairs[batch].T
        together = np.maximum(
            _curve_bits(score.feature(prepared[a], prepared[b]), labels),
            linear_bits(logs[a], logs[b], labels),
        )
        together -= np.log2(n_genes)
        one_gene = together <= np.maximum(alone[a], alone[b])
        wide = np.zeros(len(a), np.bool_)
        for levels in level.without(values[a], values[b]):
            for kept, swapped in ((a, b), (b, a)):
                open_ = ~one_gene & ~wide & remove_level(logs[swapped], levels, labels)[0]
                if open_.any():
                    with_level = linear_bits(logs[kept[open_]], levels[open_], labels)
                    wide[open_] = together[open_] <= with_level
        kinds += np.select([one_gene, wide], [ONE_GENE, SAMPLE_WIDE], BOTH_GENES).tolist()
    return kinds


def _curve_bits(forms: list[Floats], labels: NDArray[np.integer]) -> Floats:
    """The best form's fit by a parabola in its ranks, which sees a change of spread as well."""
    fits = [linear_bits(ranks, ranks**2, labels) for ranks in map(centred_ranks, forms)]
    return np.max(fits, axis=0)
