"""Estimate how well methods predict samples that they have not seen."""

import logging
import os
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from quiredist.cohort.design import Design
from quiredist.cohort.design.reading import DesignOptions
from quiredist.cohort.labels import labelled
from quiredist.cohort.preparation.fitted import Steps, usable_genes
from quiredist.cohort.reading.read import read
from quiredist.cohort.study import hashed, prepare_study
from quiredist.engine.launch import open_runner
from quiredist.engine.resume import checkpointing
from quiredist.errors import InputError
from quiredist.io.names import listing, split_names
from quiredist.io.names import repeats as repeated
from quiredist.knowledge.matching import match_knowledge
from quiredist.models.methods.catalogue import MethodOptions, find_method
from quiredist.models.methods.tuning import Method
from quiredist.models.selection_tables import selection_files, selection_tables
from quiredist.pairs.gene_values import survey_genes
from quiredist.results.evaluation import FILES, Evaluation, judge
from quiredist.runs.folder import ResultFolder
from quiredist.runs.lease import holds_out
from quiredist.workflows.evaluate.fits import Study, fit_folds
from quiredist.workflows.evaluate.splits import (
    Split,
    cross_validation,
    fixed_test_set,
    held_out_samples,
)
from quiredist.workflows.evaluate.tables import Tables
from quiredist.workflows.fit_scans import announce_scans, check_device, covariates_for
from quiredist.workflows.jobs.commands import COMMANDS
from quiredist.workflows.scan_options import check_whole

log = logging.getLogger("quiredist")

DEFAULT_METHODS = ("quire", "lasso", "ridge")
MAX_METHODS, MAX_REPEATS, MAX_FOLDS = 100, 1000, 1000


@holds_out
def evaluate(
    data: Any,
    label: Any,
    *,
    samples: Any = None,
    positive: Any = None,
    groups: Any = None,
    network: Any = None,
    methods: str | Iterable[str | Method] = DEFAULT_METHODS,
    options: MethodOptions | None = None,
    repeats: int = 10,
    folds: int = 5,
    patients: Any = None,
    strata: Any = None,
    covariates: Any = None,
    pseudobulk: bool = False,
    test: Any = None,
    layer: str | None = None,
    probes: Any = None,
    where: str | None = None,
    transform: str | None = None,
    top_variable: int | None = None,
    missing: str = "stop",
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    seed: int = 0,
    device: str = "cpu",
    workers: int | None = None,
    client: Any = None,
    cluster: str | None = None,
    progress: bool = True,
) -> Evaluation:
    """Compare methods on the same held-out samples, with all tuning inside the training folds.

    Parameters
    ----------
    data, samples
        A cohort, a path or URL, or an array or DataFrame of samples × genes; and a sample sheet.
    label, positive
        A column name or one class per sample; and the classes to set against the rest.
    groups, network
        Gene sets (GMT paths, a mapping, or lists of genes) and edges (a path, table or pairs).
    methods, options
        Names such as "lasso" or "quire:m=100"; and settings for every method that has them.
    repeats, folds
        Repeated stratified cross-validation.
    patients, strata
        Each a column name or one value per sample. A patient's samples stay together, and samples
        are compared within strata. Both are looked for unasked, unless given as "none".
    covariates, pseudobulk
        Column names, a DataFrame or a mapping, which scans regress out and permute within; and
        whether to sum each patient's counts within each class first.
    test
        A fixed test set in place of the folds: a column, a condition such as
        "CA125 between 40 and 100", sample names, or True or False for each sample.
    layer
        Which matrix of an AnnData to read in place of `X`.
    probes, where
        A map from probes to genes, as for `read`; and a condition on samples, such as "age > 60".
    transform, top_variable
        "log2", "log-cpm" (by default for a transcriptome's counts) or "none"; and how many
        of the most variable genes to keep in each fold.
    missing
        "stop", "drop" (the genes) or "impute" (each gene's mean in the training samples).
    out, overwrite
        A result folder; and whether to replace another run's results.
    device
        "cpu", or "cuda" for the scans of methods such as "quire+synergy". Results do not change.
    workers, client
        Local cores, or a Dask client or scheduler address. Results do not change.
    cluster
        "slurm" or "kubernetes": start workers there for this run.
    """
    steps = Steps(where, transform, missing, top_variable)
    chosen = find_methods(methods, options)
    check_device(device, chosen)
    check_whole("--repeats", repeats, 1, MAX_REPEATS)
    check_whole("--folds", folds, 2, MAX_FOLDS)
    check_whole("--seed", seed, 0, 2**63 - 1)
    files = FILES + selection_files(chosen)
    folder = None if out is None else ResultFolder(out)
    if folder:
        folder.check(files, overwrite)

    with open_runner(workers, client, progress, cluster) as runner:
        known = labelled(
            read(data, samples, label=label, layer=layer, probes=probes), label, positive, where
        )
        given = DesignOptions(patients, strata, covariates_for(chosen, covariates), pseudobulk)
        cohort = prepare_study(known, given, steps)
        known, order, prepared = cohort.samples.labelled, cohort.samples.order, cohort.data
        design, classes, held_out = cohort.design.take(order), known.classes, {}
        if test is None:
            splits = cross_validation(design, repeats, folds, seed)
        else:
            held_out["test"] = held_out_samples(known, test, pseudobulk)[order]
            splits = [fixed_test_set(design, held_out["test"], seed)]

        source = prepared.source
        survey = survey_genes(runner, source, runner.share(source))
        n_missing = survey.n_missing[survey.gene_rows(prepared.probes)]
        # What a fold would refuse is refused now.
        usable_genes(n_missing, source.n_samples, prepared.genes, missing)
        knowledge = match_knowledge(prepared.genes, groups, network)
        for method in chosen:
            method.check(knowledge)
        if matched := knowledge.sentence():
            log.info(matched)
        sizes = [len(split.train) for split in splits]
        n_genes = min(len(prepared.genes), steps.top_variable or source.n_genes)
        announce_scans(runner, chosen, device, sizes, len(classes), n_genes)

        counts = (
            cohort.counts()
            | _counts(design, splits, test is not None)
            | {
                "genes": len(prepared.genes),
                "incomplete_genes": int(np.count_nonzero(n_missing)),
                "missing": missing,
                "knowledge": knowledge.counts,
                "knowledge_text": matched,
            }
        )
        if folder:
            parameters = {name: counts[name] for name in ("repeats", "folds")} | {
                **cohort.parameters(),
                "test": test if test is None or isinstance(test, str) else "(given as values)",
                "seed": seed,
                "methods": [asdict(method) for method in chosen],
            }
            inputs = {"expression": survey.sha256, "knowledge": knowledge.sha256()}
            inputs |= cohort.hashes() | hashed(held_out)
            if not folder.begin("evaluate", parameters, inputs, files, overwrite):
                return COMMANDS["evaluate"].load(folder)
        study = Study(prepared, order, design, knowledge, device)
        with checkpointing(runner, folder, overwrite):
            tested = fit_folds(runner, study, splits, chosen)

    names = known.cohort["sample"].values[order]
    tables = Tables(
        design, names, test is not None, splits, [method.name for method in chosen], tested, seed
    )
    summary, comparisons = tables.summary(), tables.comparisons()
    counts |= judge(summary, comparisons) | {"strata_alone": tables.strata_alone()}
    fits = [(method.name, split.repeat, split.fold) for method in chosen for split in splits]
    selection = selection_tables([(*key, tested[key].forward) for key in fits], classes)
    result = Evaluation(summary, tables.folds, tables.predictions(), comparisons, counts, selection)
    if folder:
        folder.finish(result.files())
    return result


def find_methods(methods: Any, options: MethodOptions | None) -> list[Method]:
    specs = split_names(methods) if isinstance(methods, str) else list(methods)
    if not 1 <= len(specs) <= MAX_METHODS:
        raise InputError(f"--methods takes 1 to {MAX_METHODS} methods, such as quire,lasso,ridge.")
    found = [spec if isinstance(spec, Method) else find_method(spec, options) for spec in specs]
    if twice := repeated(method.name for method in found):
        raise InputError(f"--methods has {listing(twice)} twice. Give each method once.")
    return found


def _counts(design: Design, splits: list[Split], is_fixed: bool) -> dict[str, Any]:
    last = splits[-1]
    tested = np.bincount(design.labels[last.test] if is_fixed else design.labels)
    return {
        "samples": len(design),
        "patients": design.n_patients,
        "repeats": None if is_fixed else last.repeat,
        "folds": None if is_fixed else last.fold,
        "trained": len(last.train) if is_fixed else None,
        "tested": len(last.test) if is_fixed else None,
        "majority_share": float(tested.max() / tested.sum()),
    }
