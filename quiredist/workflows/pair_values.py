"""The values behind a scan's first pairs, kept so that they can be plotted without the cohort."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from quiredist.engine.runner import Runner, Task
from quiredist.pairs.gene_values import GeneValues
from quiredist.workflows.scan_setup import ScanSetup

PAIRS_KEPT = 12


def pair_values(
    runner: Runner, setup: ScanSetup, pairs: NDArray[Any], is_finding: NDArray[np.bool_]
) -> pd.DataFrame:
    """Columns `sample`, `class` and each gene of the best pairs and of the best findings."""
    kept = np.concatenate([pairs[:PAIRS_KEPT], pairs[is_finding][:PAIRS_KEPT]])
    genes = pd.unique(kept.ravel())
    task = Task("values", GeneValues.__call__, (setup.shared_values, genes))
    [values] = runner.map([task], "Reading the best pairs")
    labelled = setup.study.samples.labelled
    samples = {
        "sample": labelled.cohort["sample"].values,
        "class": np.array(labelled.classes, object)[labelled.codes],
    }
    names = [f"{name} (gene)" if name in samples else name for name in setup.names[genes]]
    return pd.DataFrame(samples | dict(zip(names, values.astype(float), strict=True)))
