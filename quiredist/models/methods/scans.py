"""The best pairs of a scan of the training samples, for the methods that build on synergy."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from quiredist.cohort.design import Design
from quiredist.engine.launch import open_runner
from quiredist.engine.runner import Runner
from quiredist.models.training import Training
from quiredist.pairs.blocks import GeneBlocks
from quiredist.pairs.passes import Passes
from quiredist.pairs.sweep import Sweep, Tally, pairs_of, tally_unit
from quiredist.pairs.tiling import Tiling, tile_side
from quiredist.pairs.top_pairs import TopPairs
from quiredist.runs.codec import fingerprint, storable
from quiredist.scores.adjust import reference_genes
from quiredist.scores.explaining.explanation import (
    SampleLevel,
    count_findings,
    explain_pairs,
    measure_samples,
)
from quiredist.scores.explaining.gene_credit import credit_genes
from quiredist.scores.mic3d import Mic3d
from quiredist.scores.null import plan_null
from quiredist.scores.pair_score import PairScore
from quiredist.stats.significance import SIGNIFICANCE_LEVEL, Significance

TOP = 1000


@dataclass(frozen=True, eq=False)
class BestPairs:
    """Best first. The last two fields are None where significance was not asked for."""

    pairs: np.ndarray  # [pair, 2]: positions of genes, the earlier name first
    scores: np.ndarray
    q_values: np.ndarray | None = None
    findings: np.ndarray | None = None  # significant, and not through a sample-wide factor


storable(BestPairs)


def best_pairs(training: Training, *, top: int = TOP, significance: bool = False) -> BestPairs:
    """The MIC3D scan of a training, which all its methods share. Call it from the driver only."""
    kept = training.cached(("best pairs", top), dict[bool, BestPairs])
    if not (True in kept or significance in kept):
        x, genes = training.varying
        found = search_pairs(
            x,
            training.design,
            np.asarray(training.genes, dtype=str)[genes],
            training.runner,
            score=scan_score(training.device),
            top=top,
            seed=training.seed,
            significance=significance,
            reference=training.reference(),
        )
        kept[significance] = replace(found, pairs=genes[found.pairs])
    return kept[max(kept)]


def scan_score(device: str) -> PairScore:
    return Mic3d().on_gpu() if device == "cuda" else Mic3d()


def search_pairs(
    x: np.ndarray,
    design: Design,
    names: Sequence[str] | np.ndarray,
    runner: Runner | None,
    *,
    score: PairScore | None = None,
    top: int = TOP,
    seed: int = 0,
    significance: bool = False,
    reference: np.ndarray | None = None,
) -> BestPairs:
    """Scan all pairs of finite `x[sample, gene]`. Without a runner, the local cores do the work.

    `reference[gene, sample]` stands for the whole matrix, if `x` is only some of it.
    """
    score, names = score or Mic3d(), np.asarray(names, dtype=str)
    design = design.with_present_classes()
    if design.size[1] < 2 or len(names) < 2:
        return BestPairs(np.empty((0, 2), np.intp), np.empty(0), np.empty(0), np.empty(0, bool))

    score.check_classes(design.size[1])
    if reference is None:
        reference = x.T[reference_genes(names, len(x))]
    arrays = (
        each.astype(str) if each.dtype == object else each for each in design.arrays().values()
    )
    name = fingerprint(x, reference, *arrays, names, repr(score), top, seed, significance)
    inputs = (x, design, names, score, top, seed, significance, reference)
    with open_runner() if runner is None else nullcontext(runner) as active:
        return active.journal.remember(name, lambda: _search(active.within(name), *inputs))


def _search(
    runner: Runner,
    x: np.ndarray,
    design: Design,
    names: np.ndarray,
    score: PairScore,
    top: int,
    seed: int,
    significance: bool,
    reference: np.ndarray,
) -> BestPairs:
    values, size, labels = np.ascontiguousarray(x.T), design.size, design.labels
    measured = cache(lambda: measure_samples(reference, None, design.covariates))
    if design.covariates:
        values = measured()[0].apply(values)
    name_ranks = np.argsort(np.argsort(names, kind="stable"))
    blocks = runner.share(GeneBlocks(partial(np.take, values, axis=0), name_ranks, score, size))
    seconds = score.seconds_per_pair(*size) / score.speed_up
    side = tile_side(len(names), seconds, score.prepared_bytes(*size), score.speed_up > 1)
    sweep = Sweep(Tiling(len(names), len(names), side), labels, top)
    if not significance:
        scores, ids = _sweep(runner, sweep, blocks, seconds).top.best_first()
        return BestPairs(pairs_of(name_ranks, ids), scores)

    plan = plan_null(score, names, design, seed=seed)
    passes = Passes(sweep, plan, 0, design, np.arange(len(labels)), seed, seconds)
    outcome = passes.run(runner, blocks)
    scores, ids = outcome.observed.top.best_first()
    pairs = pairs_of(name_ranks, ids)
    chance = passes.significance(runner, blocks, outcome, score, name_ranks)
    findings = chance.q_values(scores) < SIGNIFICANCE_LEVEL
    if findings.any():
        best = BestPairs(pairs[findings], scores[findings])
        findings[findings.copy()] = _findings(score, values, labels, best, chance, measured()[1])
    return BestPairs(pairs, scores, chance.q_values(scores), findings)


def _sweep(runner: Runner, sweep: Sweep, blocks: Any, seconds_per_pair: float) -> Tally:
    tally = Tally(TopPairs(sweep.top))
    tasks = sweep.tasks("observed", tally_unit, blocks, seconds_per_pair)
    name = fingerprint(sweep.tiling.side, seconds_per_pair)
    total = sweep.tiling.n_pairs * seconds_per_pair
    return runner.reduce(
        name, tasks, tally, lambda kept, _, one: kept.merge(one), "Scanning", total
    )


def _findings(
    score: Any,
    values: np.ndarray,
    labels: np.ndarray,
    best: BestPairs,
    chance: Significance,
    level: SampleLevel,
) -> np.ndarray:
    if score.measures_synergy:
        grids = score.grids(values, best.pairs, labels)
        kinds = explain_pairs(score, values, best.pairs, grids, labels, level, chance.chance_score)
    else:
        kinds = credit_genes(score, values, best.pairs, labels, level, len(values))
    return count_findings(chance, best.scores, kinds).headline
