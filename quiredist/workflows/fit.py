"""Fit one model on all labelled samples, and say how far its terms can be trusted."""

import hashlib
import logging
import os
from copy import copy
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from quiredist.cohort.design.reading import DesignOptions
from quiredist.cohort.design.record import DesignRecord
from quiredist.cohort.labels import labelled
from quiredist.cohort.preparation.fitted import Steps, take_samples
from quiredist.cohort.reading.read import read
from quiredist.cohort.study import prepare_study
from quiredist.engine.launch import open_runner
from quiredist.engine.resume import checkpointing
from quiredist.engine.runner import Runner, Task
from quiredist.knowledge.matching import match_knowledge
from quiredist.models.methods.catalogue import find_method
from quiredist.models.methods.tuning import Method
from quiredist.models.model import Model, describe_model
from quiredist.models.model_file import MODEL, to_json
from quiredist.models.selection_tables import (
    CAVEAT,
    forward_record,
    selection_files,
    selection_tables,
)
from quiredist.models.term_table import (
    NEARLY_A_SUM,
    STABLE,
    Selection,
    group_table,
    reselect,
    term_table,
)
from quiredist.models.training import Training
from quiredist.results.notebook import notebook_html
from quiredist.results.scan import GENES
from quiredist.runs.codec import fingerprint
from quiredist.runs.folder import SUMMARY, ResultFolder
from quiredist.runs.lease import holds_out
from quiredist.workflows.fit_scans import announce_scans, check_device, covariates_for
from quiredist.workflows.jobs.commands import COMMANDS
from quiredist.workflows.scan_options import check_whole

log = logging.getLogger("quiredist")

TERMS, GROUPS = "terms.tsv", "groups.tsv"
FILES = (MODEL, TERMS, GROUPS, SUMMARY, GENES)
MAX_RESAMPLES = 10_000


@dataclass(frozen=True, eq=False)
class FitResult:
    model: Model
    terms: pd.DataFrame
    groups: pd.DataFrame
    summary: str
    # The tables `curves`, `rankings` and `overlaps`, if the method ranked genes.
    selection: dict[str, pd.DataFrame] = field(default_factory=dict)
    # All measured genes. Those that the method could choose are an enrichment's background.
    genes: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        # The indented lines list terms, which the table shows in full.
        lines = [line for line in self.summary.splitlines() if not line.startswith(" ")]
        return notebook_html(*lines, self.terms)

    def files(self) -> dict[str, Any]:
        contents = (to_json(self.model), self.terms, self.groups, self.summary + "\n", self.genes)
        tables = {f"{name}.tsv": table for name, table in self.selection.items()}
        return dict(zip(FILES, contents, strict=True)) | tables


@holds_out
def fit(
    data: Any,
    label: Any,
    *,
    samples: Any = None,
    positive: Any = None,
    groups: Any = None,
    network: Any = None,
    method: str = "quire",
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
    resamples: int = 40,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    seed: int = 0,
    device: str = "cpu",
    workers: int | None = None,
    client: Any = None,
    cluster: str | None = None,
    progress: bool = True,
) -> FitResult:
    """Fit a model that `predict` can apply. `evaluate` tells how well it predicts.

    Parameters
    ----------
    data, samples
        A cohort, a path or URL, or an array or DataFrame of samples × genes; and a sample sheet.
    label, positive
        A column name or one class per sample; and the classes to set against the rest.
    groups, network
        Gene sets (GMT files, a mapping or lists of genes) and edges (a file, a table or pairs).
    method
        A name with any settings, such as "lasso" or "quire:m=100:centred".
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
    resamples
        Half-size refits behind `selection_frequency`.
    out, overwrite
        A result folder; whether to replace another run's results.
    device
        "cpu", or "cuda" for the scans of methods such as "quire+synergy". Results do not change.
    workers, client
        Local cores, or a Dask client or scheduler address. Results do not change.
    cluster
        "slurm" or "kubernetes": start workers there for this run.
    """
    steps = Steps(where, transform, missing, top_variable)
    recipe = find_method(method)
    check_device(device, [recipe])
    check_whole("--resamples", resamples, 0, MAX_RESAMPLES)
    check_whole("--seed", seed, 0, 2**63 - 1)
    files = FILES + selection_files([recipe])
    folder = None if out is None else ResultFolder(out)
    if folder:
        folder.check(files, overwrite)

    with open_runner(workers, client, progress, cluster) as runner:
        known = labelled(
            read(data, samples, label=label, layer=layer, probes=probes), label, positive, where
        )
        given = DesignOptions(patients, strata, covariates_for([recipe], covariates), pseudobulk)
        cohort = prepare_study(known, given, steps)
        classes, order, prepared = known.classes, cohort.samples.order, cohort.data
        knowledge = match_knowledge(prepared.genes, groups, network)
        recipe.check(knowledge)
        training = Training(
            take_samples(prepared.source.block(slice(None)).T, order),
            cohort.design.take(order),
            knowledge.genes,
            knowledge,
            seed,
            runner if recipe.on_driver else None,
            missing,
            device,
            prepared.probes,
            steps.top_variable,
        )
        n_samples, n_genes = len(training.x), int(np.count_nonzero(training.preparation.spreads))
        announce_scans(runner, [recipe], device, [n_samples], len(classes), n_genes, resamples)
        if folder:
            parameters = {
                "method": asdict(recipe),
                **cohort.parameters(),
                "resamples": resamples,
                "seed": seed,
            }
            values = hashlib.sha256(training.given.tobytes()).hexdigest()
            inputs = {"expression": values, "knowledge": knowledge.sha256()} | cohort.hashes()
            if not folder.begin("fit", parameters, inputs, files, overwrite):
                return COMMANDS["fit"].load(folder)
        if progress:
            log.info(f"Fitting {recipe.name} to {len(order):,} samples.")
        with checkpointing(runner, folder, overwrite):
            fitted = recipe.fit(training)
            selections = _resample(runner, training, recipe, fitted, resamples)
        model = replace(
            fitted,
            classes=classes,
            steps=prepared.steps,
            summed_by=cohort.samples.summed_by,
            probes=None if prepared.probes is None else prepared.probes.names,
            library=prepared.library,
        )
        terms = term_table(model, training, selections)
        selected = group_table(model, training, recipe)
    selection = selection_tables([(recipe.name, 0, 0, forward_record(recipe, training))], classes)
    summary = _summary(model, training, cohort.samples.record, terms, resamples) + (
        f"\n{CAVEAT}" if selection else ""
    )
    measured = pd.DataFrame({"gene": training.genes, "candidate": training.preparation.spreads > 0})
    result = FitResult(model, terms, selected, summary, selection, measured)
    if folder:
        folder.finish(result.files())
    return result


def _resample(
    runner: Runner, training: Training, method: Method, model: Model, count: int
) -> list[dict[int, Selection]]:
    tuned = {part.target: part.tuned for part in model.parts}
    if method.on_driver or not count:
        return [_reselect_on_driver(runner, training, method, tuned, i) for i in range(count)]
    shared = runner.share(training.subset(np.arange(len(training.labels))))  # without its stages
    tasks = [Task(i, reselect, (shared, method, tuned, i)) for i in range(count)]
    return runner.map(tasks, "Refitting on halves", fingerprint(tuned))


def _reselect_on_driver(
    runner: Runner, training: Training, method: Method, tuned: dict[int, Any], resample: int
) -> dict[int, Selection]:
    name, own = fingerprint(tuned, resample), copy(training)
    own.runner = runner.within(name)
    return runner.journal.remember(name, partial(reselect, own, method, tuned, resample))


def _summary(
    model: Model, training: Training, design: DesignRecord, terms: pd.DataFrame, resamples: int
) -> str:
    sizes = zip(model.classes, np.bincount(training.labels), strict=True)
    lines = [
        f"{len(training.labels):,} samples ({', '.join(f'{n:,} {name!r}' for name, n in sizes)}) "
        f"and {len(training.genes):,} genes.",
        " ".join(design.sentences()),
        training.knowledge.sentence(),
    ]
    if gapped := int(np.isnan(training.preparation.by_gene(training.given)).any(axis=0).sum()):
        done = "left out" if training.missing == "drop" else "filled in with their means"
        lines.append(f"{gapped:,} genes have missing values and were {done}.")
    lines.append(describe_model(model))
    if n_sums := int((terms["unexplained_variance"] < NEARLY_A_SUM).sum()):
        lines.append(
            f"{n_sums:,} of {(terms['kind'] != 'gene').sum():,} pair terms are nearly sums of "
            "their two genes, and so no evidence of an interaction."
        )
    if resamples and len(terms):
        n_stable = (terms["selection_frequency"] >= STABLE).sum()
        lines.append(
            f"{n_stable:,} of {len(terms):,} terms are selected "
            f"again in at least half of {resamples:,} refits on half the samples."
        )
    lines.append("Random labels give a model too: `quiredist evaluate` tells how well it predicts.")
    return "\n".join(line for line in lines if line)
