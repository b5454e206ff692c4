"""Finds a model's probes or genes in new data, and transforms them as in training."""

import numpy as np
import xarray as xr

from quiredist.cohort.gene_index import find_rows
from quiredist.cohort.gene_source import GeneSource, gene_source
from quiredist.cohort.preparation.probes import probe_level
from quiredist.cohort.preparation.transform import LARGEST_LOG, checked_totals, transformed
from quiredist.errors import InputError, log
from quiredist.io.names import counted, listing
from quiredist.models.model import Model
from quiredist.options.shared import LOG2

# Absent genes that held less of the training's counts move a log2 CPM by under 0.0015.
NEGLIGIBLE_SHARE = 0.001
LARGEST_SHARE = 0.5


def choose_rows(model: Model, cohort: xr.Dataset) -> tuple[GeneSource, list[str]]:
    """The data's rows, and what the model's genes are called among them."""
    rows, recorded = probe_level(cohort), model.measured_as
    source = gene_source(rows)
    has_recorded = (find_rows(recorded, source.names) >= 0).any()
    if has_recorded or set(model.genes).isdisjoint(cohort["gene"].values):
        return source, recorded
    if rows is not cohort:
        log.warning(
            "The model records none of the data's probes, so each gene's probe is chosen among "
            "the new samples. It may be on another scale than the training's."
        )
    elif recorded != list(model.genes):
        log.warning("The data has genes, which stand in for the probes that the model records.")
    return gene_source(cohort), list(model.genes)


def as_in_training(
    model: Model, source: GeneSource, rows: np.ndarray, samples: np.ndarray, missing: str
) -> GeneSource:
    """`rows` are those that the model reads."""
    if model.steps.transform is None:
        return source
    if model.library is None:
        # A few small values prove nothing, unless the training's were plainly larger.
        lowest = model.preparation.means - 3 * model.preparation.spreads
        may_be_small = not (lowest > np.log2(LARGEST_LOG + 1)).any()
        checked_totals(source, rows, samples, LOG2, may_be_small)
        return transformed(source)
    names, shares = list(model.library), np.array(list(model.library.values()))
    summed = find_rows(names, source.names)
    lacking = shares[summed < 0].sum()
    if (summed < 0).any():
        _report_absent(np.array(names)[summed < 0], lacking, missing)
    sizes, _ = checked_totals(source, np.sort(summed[summed >= 0]), samples, "log-cpm")
    return transformed(source, sizes / (1 - lacking))


def _report_absent(absent: np.ndarray, share: float, missing: str) -> None:
    problem = (
        f"The model's counts per million sum over {counted(len(absent), 'gene')} that the data "
        f"lacks ({listing(absent, 3)}), which held {share:.2%} of the training's counts."
    )
    if share > LARGEST_SHARE:
        raise InputError(f"{problem} Give the counts of all genes.")
    if share > NEGLIGIBLE_SHARE and missing == "stop":
        raise InputError(f"{problem} Add them, or assume the same share with --missing impute.")
    log.warning(f"{problem} The same share is assumed.")
