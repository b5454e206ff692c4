"""Everything that a scan checks and settles before its long work."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from quiredist.data.labels import Labelled, annotation
from quiredist.engine.blocks import GeneBlocks
from quiredist.engine.runner import Runner, Task
from quiredist.errors import InputError
from quiredist.models.preparation import most_variable, usable_genes
from quiredist.scores.adjust import Adjustment, fit_adjustment, reference_genes
from quiredist.scores.explanation import SampleLevel, sample_level
from quiredist.scores.null import Codes, sample_order
from quiredist.workflows.gene_values import GeneValues, Survey, find_genes, survey_genes
from quiredist.workflows.prepared_data import PreparedData
from quiredist.workflows.scan_options import ScanOptions


@dataclass(frozen=True, eq=False)
class Design:
    """What is known of the labelled samples."""

    labelled: Labelled
    strata: Codes | None
    covariates: dict[str, NDArray[Any]]
    columns: dict[str, Any]  # what the user called these things

    @property
    def labels(self) -> Codes:
        return self.labelled.codes

    @property
    def size(self) -> tuple[int, int]:
        return len(self.labels), len(self.labelled.classes)


@dataclass(frozen=True, eq=False)
class ScanSetup:
    """Genes are in the scan's order: the chosen ones first, and otherwise as stored."""

    design: Design
    data: PreparedData
    survey: Survey
    genes: NDArray[np.intp]  # their rows in the data
    n_usable: int
    n_chosen: int
    names: NDArray[Any]
    name_ranks: NDArray[np.int64]
    level: SampleLevel
    sample_order: NDArray[np.intp]
    shared_values: Any
    shared_blocks: Any

    def parameters(self) -> dict[str, Any]:
        chosen = sorted(self.names[: self.n_chosen]) if self.n_chosen < len(self.names) else None
        scanned = {"classes": self.design.labelled.classes, "genes": chosen}
        return self.design.columns | scanned | self.data.parameters()

    def hashes(self) -> dict[str, str]:
        design = self.design
        arrays = {
            "gene_names": self.data.genes,
            "sample_names": design.labelled.cohort["sample"].values,
            "labels": design.labels,
            "strata": design.strata,
            **{f"covariate {name}": values for name, values in design.covariates.items()},
        }
        return {"expression": self.survey.sha256, **self.data.hashes()} | {
            name: hashlib.sha256(json.dumps(values.tolist()).encode()).hexdigest()
            for name, values in arrays.items()
            if values is not None
        }

    def counts(self) -> dict[str, Any]:
        labelled = self.design.labelled
        sizes = np.bincount(labelled.codes).tolist()
        return {
            "classes": dict(zip(labelled.classes, sizes, strict=True)),
            "unlabelled_samples": labelled.n_unlabelled,
            "genes": len(self.genes),
            "chosen_genes": self.n_chosen,
            "dropped_genes": len(self.data.genes) - self.n_usable,
            "preparation": self.data.sentence(),
            "imputed_genes": int(np.count_nonzero(self.survey.n_missing[self.genes])),
            "constant_genes": int(self.survey.constant[self.genes].sum()),
        }


def read_design(labelled: Labelled, label: Any, strata: Any, covariates: Any) -> Design:
    named = _named_covariates(covariates)
    if isinstance(label, str) and label in named:
        raise InputError(f"{label!r} is the label, so it cannot be among the --covariates.")
    groups = None
    if strata is not None:
        groups = np.unique(annotation(labelled.cohort, strata), return_inverse=True)[1]
    columns = {"label": _column_name(label), "strata": _column_name(strata)}
    return Design(
        labelled,
        groups,
        {name: annotation(labelled.cohort, column) for name, column in named.items()},
        columns | {"covariates": list(named)},
    )


def _named_covariates(covariates: Any) -> dict[str, Any]:
    if covariates is None:
        return {}
    if isinstance(covariates, Mapping | pd.DataFrame):
        return {str(name): covariates[name] for name in covariates}
    names = split_names(covariates) if isinstance(covariates, str) else list(covariates)
    if not all(isinstance(name, str) for name in names):
        raise InputError(
            "Give covariates as column names, a DataFrame, or a mapping such as {'age': ages}."
        )
    return {name: name for name in names}


def _column_name(column: Any) -> str | None:
    return column if column is None or isinstance(column, str) else "(given as values)"


def split_names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def set_up(
    runner: Runner,
    design: Design,
    data: PreparedData,
    chosen: Iterable[object] | None,
    options: ScanOptions,
) -> ScanSetup:
    options.score.seconds_per_pair(*design.size)  # refuses sizes past the score's limits
    # As a task, since the device is the workers' and not the driver's.
    runner.map([Task("device", options.score.check_device, ())], "Checking the device")
    source, steps = data.source, data.steps
    shared_source = runner.share(source)
    survey = survey_genes(runner, source, shared_source)
    rows = survey.gene_rows(data.probes)
    usable = usable_genes(survey.n_missing[rows], source.n_samples, data.genes, steps.missing)
    if (n_usable := int(usable.sum())) < 2:
        raise InputError(
            f"A scan needs at least 2 genes, and {n_usable} of {len(rows):,} can be used. "
            "Check the matrix for missing values, and that an array is samples × genes."
        )
    first = kept = most_variable(survey.spreads[rows], data.genes, usable, steps.top_variable)
    if chosen is not None:  # these are scanned however little they vary
        wanted = split_names(chosen) if isinstance(chosen, str) else chosen
        first = np.zeros_like(usable)
        first[usable] = find_genes(wanted, data.genes[usable])
    scanned = np.concatenate([np.flatnonzero(first), np.flatnonzero(kept & ~first)])
    genes, names, n_chosen = rows[scanned], data.genes[scanned], int(first.sum())
    name_ranks = np.argsort(np.argsort(names.astype(str), kind="stable"))

    # In order of name, so that the order of the file cannot change the last bits of a sum.
    reference = reference_genes(names, source.n_samples)
    reference = genes[reference[np.argsort(name_ranks[reference])]]
    arguments = (options.normalize, design.covariates, design.labels)
    fit = Task(
        "fit", _fit_samples, (runner.derive(GeneValues, shared_source, reference), *arguments)
    )
    [(adjustment, level, order)] = runner.map([fit], "Measuring samples")

    values = runner.derive(GeneValues, shared_source, genes, adjustment)
    blocks = runner.derive(GeneBlocks, values, name_ranks, options.score, design.size)
    scanned_genes = (genes, n_usable, n_chosen, names, name_ranks)
    return ScanSetup(design, data, survey, *scanned_genes, level, order, values, blocks)


def _fit_samples(
    reference: GeneValues, normalize: str | None, covariates: dict[str, Any], labels: Codes
) -> tuple[Adjustment, SampleLevel, NDArray[np.intp]]:
    values = reference(np.arange(len(reference.genes)))
    adjustment = fit_adjustment(values, normalize=normalize, covariates=covariates)
    adjusted = adjustment.apply(values)
    level = sample_level(adjusted, adjustment.scale if adjusted is values else None)
    return adjustment, level, sample_order(values, labels)
