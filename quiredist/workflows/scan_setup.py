"""Everything that a scan checks and settles before its long work."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quiredist.cohort.design import Design
from quiredist.cohort.preparation.fitted import most_variable, usable_genes
from quiredist.cohort.study import PreparedData, PreparedStudy
from quiredist.engine.runner import Runner, Task
from quiredist.errors import InputError
from quiredist.io.names import split_names
from quiredist.pairs.blocks import GeneBlocks
from quiredist.pairs.gene_values import GeneValues, Survey, find_genes, survey_genes
from quiredist.scores.adjust import Adjustment, reference_genes
from quiredist.scores.explaining.explanation import SampleLevel, measure_samples
from quiredist.scores.null import Codes, sample_order
from quiredist.workflows.scan_options import ScanOptions


@dataclass(frozen=True, eq=False)
class ScanSetup:
    """Genes are in the scan's order: the chosen ones first, and otherwise as stored."""

    study: PreparedStudy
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

    @property
    def design(self) -> Design:
        return self.study.design

    @property
    def data(self) -> PreparedData:
        return self.study.data

    def parameters(self) -> dict[str, Any]:
        chosen = sorted(self.names[: self.n_chosen]) if self.n_chosen < len(self.names) else None
        return self.study.parameters() | {"genes": chosen}

    def hashes(self) -> dict[str, str]:
        return {"expression": self.survey.sha256, **self.study.hashes()}

    def counts(self) -> dict[str, Any]:
        return self.study.counts() | {
            "genes": len(self.genes),
            "chosen_genes": self.n_chosen,
            "dropped_genes": len(self.data.genes) - self.n_usable,
            "imputed_genes": int(np.count_nonzero(self.survey.n_missing[self.genes])),
            "constant_genes": int(self.survey.constant[self.genes].sum()),
        }


def set_up(
    runner: Runner,
    study: PreparedStudy,
    chosen: Iterable[object] | None,
    options: ScanOptions,
) -> ScanSetup:
    design, data = study.design, study.data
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

    # Not of the scanned genes: the most variable ones follow the biology, and their sum with it.
    reference = rows[usable][reference_genes(data.genes[usable], source.n_samples)]
    arguments = (options.normalize, design.covariates, design.labels)
    fit = Task(
        "fit", _fit_samples, (runner.derive(GeneValues, shared_source, reference), *arguments)
    )
    [(adjustment, level, order)] = runner.map([fit], "Measuring samples")

    values = runner.derive(GeneValues, shared_source, genes, adjustment)
    blocks = runner.derive(GeneBlocks, values, name_ranks, options.score, design.size)
    scanned_genes = (genes, n_usable, n_chosen, names, name_ranks)
    return ScanSetup(study, survey, *scanned_genes, level, order, values, blocks)


def _fit_samples(
    reference: GeneValues, normalize: str | None, covariates: Any, labels: Codes
) -> tuple[Adjustment, SampleLevel, NDArray[np.intp]]:
    values = reference(np.arange(len(reference.genes)))
    return *measure_samples(values, normalize, covariates), sample_order(values, labels)
