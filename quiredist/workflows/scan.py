"""Score every gene pair against the class, and tell which pairs stand out from chance."""

import logging
import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from quiredist.cohort.design.reading import DesignOptions
from quiredist.cohort.design.record import too_few_patients
from quiredist.cohort.labels import labelled
from quiredist.cohort.preparation.fitted import Steps
from quiredist.cohort.reading.read import read
from quiredist.cohort.study import prepare_study
from quiredist.engine.launch import open_runner
from quiredist.engine.resume import checkpointing
from quiredist.engine.runner import Runner
from quiredist.errors import InputError
from quiredist.pairs.all_scores import create_score_store, has_score_store
from quiredist.pairs.passes import Outcome, Passes
from quiredist.pairs.sweep import Sweep, pairs_of
from quiredist.pairs.table import describe_pairs
from quiredist.pairs.tiling import MAX_SIDE, Tiling, tile_side
from quiredist.results import scan as files
from quiredist.results.scan import ScanResult, find_hubs, histogram_table
from quiredist.runs.folder import ResultFolder
from quiredist.runs.lease import holds_out
from quiredist.scores.catalogue import find_score
from quiredist.scores.explaining.explanation import (
    ONE_GENE,
    SAMPLE_WIDE,
    UNEXPLAINED,
    count_findings,
)
from quiredist.scores.null import plan_null
from quiredist.scores.pair_score import PairScore
from quiredist.stats.significance import SIGNIFICANCE_LEVEL, family_p_values
from quiredist.workflows.jobs.commands import COMMANDS
from quiredist.workflows.pair_values import pair_values
from quiredist.workflows.scan_options import ScanOptions, check_whole
from quiredist.workflows.scan_setup import ScanSetup, set_up

log = logging.getLogger("quiredist")

# Significant pairs are explained down to this rank, so that a short list keeps a full summary.
_MIN_EXAMINED = 1000


@holds_out
def scan(
    data: Any,
    label: Any,
    *,
    samples: Any = None,
    positive: Any = None,
    score: str | PairScore = "mic3d",
    top: int = 1000,
    redundant: bool = False,
    genes: Iterable[object] | None = None,
    permutations: int = 0,
    normalize: str | None = None,
    patients: Any = None,
    strata: Any = None,
    covariates: Any = None,
    pseudobulk: bool = False,
    layer: str | None = None,
    probes: Any = None,
    where: str | None = None,
    transform: str | None = None,
    top_variable: int | None = None,
    missing: str = "stop",
    out: str | os.PathLike[str] | None = None,
    all_scores: bool = False,
    overwrite: bool = False,
    seed: int = 0,
    device: str = "cpu",
    workers: int | None = None,
    client: Any = None,
    cluster: str | None = None,
    tile: int | None = None,
    progress: bool = True,
) -> ScanResult:
    """Score gene pairs for synergy with the class, with p and q values.

    Parameters
    ----------
    data, samples
        A cohort, a path or URL, or an array or DataFrame of samples × genes; and a sample sheet.
    label, positive
        A column name or one class per sample; and the classes to set against the rest.
    score
        "mic3d", "binary", "tsp", "tsg", "sum", "diff", "mul", "sign" or "absdiff".
    top, redundant
        How many pairs to report; and whether to seek the most redundant instead.
    genes
        Names of genes to pair with all others, in place of all pairs.
    permutations
        Whole scans under permuted labels, which add `p_family`.
    normalize
        "median" or "quantile".
    patients, strata
        Each a column name or one value per sample. A patient's samples stay together, and samples
        are compared within strata. Both are looked for unasked, unless given as "none".
    covariates, pseudobulk
        Column names, a DataFrame or a mapping, which scans regress out and permute within; and
        whether to sum each patient's counts within each class first.
    layer
        Which matrix of an AnnData to read in place of `X`.
    probes, where
        A map from probes to genes, as for `read`; and a condition on samples, such as "age > 60".
    transform, top_variable
        "log2", "log-cpm" (by default for a transcriptome's counts) or "none"; and how many
        of the most variable genes to keep.
    missing
        "stop", "drop" (the genes) or "impute" (each gene's mean).
    out, all_scores, overwrite
        A result folder; whether it gets every score; whether to replace another run's results.
    device
        "cpu", or "cuda" for the GPU of this machine or of each worker. Results do not change.
    workers, client, tile
        Local cores, or a Dask client or scheduler address; genes per tile. Results do not change.
    cluster
        "slurm" or "kubernetes": start workers there for this run.
    """
    options = ScanOptions(
        find_score(score, device),
        top,
        redundant,
        permutations,
        normalize,
        all_scores,
        seed,
    )
    steps = Steps(where, transform, missing, top_variable)
    if tile is not None:
        check_whole("tile", tile, 1, MAX_SIDE)
    if all_scores and out is None:
        raise InputError("All scores go to a result folder. Give one with out=.")
    folder = None if out is None else ResultFolder(out)
    if folder:
        folder.check(_file_names(options), overwrite)

    with open_runner(workers, client, progress, cluster) as runner:
        known = labelled(
            read(data, samples, label=label, layer=layer, probes=probes), label, positive, where
        )
        options.score.check_classes(len(known.classes))
        if folder and all_scores:
            runner.check_writable(folder.address(""))
        study = prepare_study(known, DesignOptions(patients, strata, covariates, pseudobulk), steps)
        setup = set_up(runner, study, genes, options)
        passes = _plan(setup, options, tile, folder)
        if too_few := too_few_patients(
            study.design.smallest_p, passes.sweep.tiling.n_pairs, SIGNIFICANCE_LEVEL
        ):
            log.warning(too_few)
        if folder:
            parameters = options.record() | setup.parameters()
            names = _file_names(options)
            is_due = folder.begin("scan", parameters, setup.hashes(), names, overwrite)
            if not is_due and (not all_scores or _has_scores(setup, passes)):
                passes.mend_scores(runner, setup.shared_blocks)
                return COMMANDS["scan"].load(folder)
            folder.mark_incomplete()
        with checkpointing(runner, folder, overwrite, passes.layout) as resumed:
            result = _report(runner, setup, options, passes, _run(runner, setup, passes, resumed))
    if folder:
        folder.finish(result.files())
    return result


def _file_names(options: ScanOptions) -> list[str]:
    names = [files.PAIRS, files.HISTOGRAMS, files.SUMMARY, files.COUNTS]
    names += [files.PAIR_VALUES, files.GENES]
    names += [files.PERMUTATIONS] if options.permutations else []
    return names + ([files.SCORES] if options.all_scores else [])


def _plan(
    setup: ScanSetup, options: ScanOptions, tile: int | None, folder: ResultFolder | None
) -> Passes:
    design, score, n_genes = setup.design, options.score, len(setup.names)
    seconds_per_pair = score.seconds_per_pair(*design.size) / score.speed_up
    on_gpu = score.speed_up > 1 and not options.all_scores
    side = tile or tile_side(n_genes, seconds_per_pair, score.prepared_bytes(*design.size), on_gpu)
    sweep = Sweep(
        Tiling(n_genes, setup.n_chosen, int(side)),
        design.labels,
        max(options.top, _MIN_EXAMINED),
        options.redundant,
        folder.address(files.SCORES) if folder and options.all_scores else None,
    )
    focus = np.arange(setup.n_chosen) if setup.n_chosen < n_genes else None
    null_plan = plan_null(score, setup.names, design, focus=focus, seed=options.seed)
    return Passes(
        sweep,
        null_plan,
        options.permutations,
        design,
        setup.sample_order,
        options.seed,
        seconds_per_pair,
    )


def _run(runner: Runner, setup: ScanSetup, passes: Passes, resumed: bool) -> Outcome:
    address = passes.sweep.scores_address
    if address and not (resumed and _has_scores(setup, passes)):
        create_score_store(address, passes.sweep.tiling, setup.names)
    outcome = passes.run(runner, setup.shared_blocks)
    if resumed:
        passes.mend_scores(runner, setup.shared_blocks)
    return outcome


def _has_scores(setup: ScanSetup, passes: Passes) -> bool:
    return has_score_store(str(passes.sweep.scores_address), passes.sweep.tiling, setup.names)


def _report(
    runner: Runner, setup: ScanSetup, options: ScanOptions, passes: Passes, outcome: Outcome
) -> ScanResult:
    observed, redundant = outcome.observed, options.redundant
    significance = passes.significance(
        runner, setup.shared_blocks, outcome, options.score, setup.name_ranks
    )
    n_examined = max(options.top, significance.n_significant())
    merits, ids = observed.top.best_first()
    merits, ids = merits[:n_examined], ids[:n_examined]
    sign = -1.0 if redundant else 1.0
    scores, extremes = sign * merits + 0.0, sign * outcome.best_merits + 0.0  # no minus zero
    pairs = pairs_of(setup.name_ranks, ids)
    table = pd.DataFrame(
        {
            "gene_a": setup.names[pairs[:, 0]],
            "gene_b": setup.names[pairs[:, 1]],
            "score": scores,
            "p_value": significance.p_values(scores),
            "q_value": significance.q_values(scores),
        }
    )
    if options.permutations:
        table["p_family"] = family_p_values(scores, extremes, redundant=redundant)
    table = table.join(
        describe_pairs(
            runner,
            setup.shared_blocks,
            pairs,
            setup.design.labels,
            setup.level,
            significance.chance_score,
            options.score.seconds_per_pair(*setup.design.size),
        )
    )
    if setup.data.probes is not None:
        table[["probe_a", "probe_b"]] = setup.data.probes.names[setup.genes[pairs]]
    findings = count_findings(significance, scores, table["explanation"])
    table.insert(table.columns.get_loc("explanation") + 1, "finding", findings.headline)
    if redundant:  # additive or interaction is a question about synergy
        table.loc[table["explanation"] != SAMPLE_WIDE, "explanation"] = "redundant"
    is_explained = table["finding"] | table["explanation"].isin([SAMPLE_WIDE, ONE_GENE])
    table.loc[~is_explained, "explanation"] = UNEXPLAINED
    sought = "synergy" if options.score.measures_synergy else files.DIFFERENCE
    counts = setup.counts() | {
        "score": options.score.name,
        "looked_for": "redundancy" if redundant else sought,
        "pairs": observed.histogram.total,
        "significant": findings.n_significant,
        "findings": findings.n_headline,
        "interaction": 0 if redundant else findings.n_interaction,
        "additive": 0 if redundant else findings.n_additive,
        "both_genes": findings.n_both_genes,
        "one_gene": findings.n_one_gene,
        "sample_wide": findings.n_sample_wide,
        "carried": findings.n_carried,
        "unexamined": findings.n_unexamined,
        "hubs": find_hubs(table),
        "best_q": float(table["q_value"][0]),
        "smallest_p": setup.design.smallest_p,
        "null_draws": passes.null_plan.n_draws,
        "null_scores": outcome.null.total,
        "permutations": int(options.permutations),
        "best_p_family": float(table["p_family"][0]) if options.permutations else None,
    }
    return ScanResult(
        table.head(options.top).copy(),
        counts,
        histogram_table(observed.histogram, outcome.null),
        pd.DataFrame({"best_score": extremes}),
        pair_values(runner, setup, pairs[: options.top], findings.headline[: options.top]),
        pd.DataFrame({"gene": setup.names, "candidate": ~setup.survey.constant[setup.genes]}),
    )
