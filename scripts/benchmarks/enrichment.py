"""Time enrichment and the pair network on simulated inputs of genome-wide size.

python scripts/benchmarks/enrichment.py
"""

import time

import numpy as np
import pandas as pd
import scipy.stats  # noqa: F401 (so that its import is not timed)

from quiredist.knowledge.enrichment import Background, MatchedSets
from quiredist.knowledge.gene_sets import GeneSet, GeneSets
from quiredist.results.biology import biology_files

rng = np.random.default_rng(0)
genes = np.array([f"G{i}" for i in range(20_000)], dtype=object)


def drawn(size):
    return genes[rng.choice(len(genes), size, replace=False)].tolist()


def timed(what, function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    print(f"{what}: {time.process_time() - start:.2f} s CPU")
    return result


sizes = np.geomspace(5, 500, 10_000).astype(int)
groups = GeneSets("sets", [GeneSet(f"s{i}", "", tuple(drawn(n))) for i, n in enumerate(sizes)], {})
sets = timed("Matching 10,000 sets", lambda: MatchedSets(Background(genes), groups))
timed("Testing a list of 200 genes", sets.test, {"list": drawn(200)})
for n_pairs in (1_000, 10_000):
    pairs = pd.DataFrame([drawn(2) for _ in range(n_pairs)], columns=["gene_a", "gene_b"])
    pairs = pairs.assign(score=0.5, q_value=0.01, finding=True)
    timed(f"All files for {n_pairs:,} findings", biology_files, {}, pairs, genes, groups)
