"""From a cohort's matrix to the values that are analysed: checked, chosen, filled in, adjusted."""

import hashlib
import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quiredist.cohort.gene_source import GeneSource
from quiredist.cohort.preparation.fitted import fill_gaps, refuse_infinite
from quiredist.cohort.preparation.probes import Probes, gaps_and_means
from quiredist.engine.runner import Runner, Task
from quiredist.errors import InputError
from quiredist.io.names import as_text, listing
from quiredist.io.text import numbered_lines, split_cells
from quiredist.scores.adjust import Adjustment

log = logging.getLogger("quiredist")

_VALUES_PER_SURVEY_TASK = 2**21


@dataclass(frozen=True, eq=False)
class GeneValues:
    """Gives finite `values[gene, sample]` for positions in `genes`."""

    source: GeneSource
    genes: NDArray[np.intp]
    adjustment: Adjustment | None = None

    def __call__(self, positions: NDArray[np.intp]) -> NDArray[Any]:
        values = self.source.block(self.genes[positions])
        values = fill_gaps(values, gaps_and_means(values)[1][:, None])
        return values if self.adjustment is None else self.adjustment.apply(values)


@dataclass(frozen=True, eq=False)
class Survey:
    """What one pass over the matrix shows, row by row."""

    names: NDArray[Any]
    n_samples: int
    n_missing: NDArray[np.int64]
    means: NDArray[np.float64]
    spreads: NDArray[np.float64]  # with gaps filled in
    constant: NDArray[np.bool_]
    sha256: str

    def gene_rows(self, probes: Probes | None) -> NDArray[np.intp]:
        """The row that stands for each gene."""
        if probes is None:
            return np.arange(len(self.names))
        return probes.choose(self.n_missing, self.means)


def survey_genes(runner: Runner, source: GeneSource, shared_source: Any) -> Survey:
    step = max(1, _VALUES_PER_SURVEY_TASK // source.n_samples)
    tasks = [
        Task(start, _survey_block, (shared_source, start, start + step))
        for start in range(0, source.n_genes, step)
    ]
    n_missing, means, spreads, constant, digests = zip(
        *runner.map(tasks, "Checking values"), strict=True
    )
    return Survey(
        source.names,
        source.n_samples,
        np.concatenate(n_missing),
        np.concatenate(means),
        np.concatenate(spreads),
        np.concatenate(constant),
        hashlib.sha256(b"".join(digests)).hexdigest(),
    )


def _survey_block(source: GeneSource, start: int, stop: int) -> tuple[Any, ...]:
    values = source.block(slice(start, stop))
    refuse_infinite(values, source.names[start:stop])
    n_missing, means = gaps_and_means(values)
    spreads = fill_gaps(values, means[:, None]).std(axis=1)
    constant = np.fmin.reduce(values, axis=1) == np.fmax.reduce(values, axis=1)
    return n_missing, means, spreads, constant, hashlib.sha256(values.data).digest()


def find_genes(wanted: Iterable[object], names: NDArray[Any]) -> NDArray[np.bool_]:
    """Marks the wanted genes. A repeated name, such as TP53, stands for TP53#1, TP53#2, …"""
    asked = {as_text(name) for name in wanted} - {""}
    spellings = [{name, name.rpartition("#")[0]} & asked for name in names]
    found = np.array([bool(spelling) for spelling in spellings])
    unknown = sorted(asked.difference(*spellings))
    if not found.any():
        raise InputError(
            f"None of the chosen genes (--genes) is in the data: {listing(unknown) or 'no names'}. "
            f"Its genes have names like {listing(names, 3)}."
        )
    if unknown:
        log.warning(
            f"{len(unknown):,} of {len(asked):,} chosen genes are not among those scanned: "
            f"{listing(unknown)}."
        )
    return found


def read_gene_list(address: str) -> list[str]:
    """Names, one on each line or all on one line. Lines that start with # are comments."""
    rows = {}
    for number, line in numbered_lines(address):
        if not line.lstrip(' "').startswith("#"):
            separator = next((mark for mark in "\t;" if mark in line), ",")
            rows[number] = [cell for cell in split_cells(line, separator) if cell]
    if len(rows) > 1 and (wide := [number for number, cells in rows.items() if len(cells) > 1]):
        raise InputError(
            f"{address}, line {wide[0]}: several cells ({listing(rows[wide[0]], 3)}). "
            "A gene list has one name on each line; remove the other columns."
        )
    return [name for cells in rows.values() for name in cells]
