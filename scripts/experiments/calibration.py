"""How often does a scan with shuffled labels report a pair with q < 0.05? About 5% is right.

    QUIREDIST_DATA=FOLDER python scripts/experiments/calibration.py [--only prostate] [--score tsp]

Each scan takes a fresh random subset of a real cohort's genes, fresh labels and a fresh seed.
"""

import argparse
import logging
import os
import re
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.stats import binomtest

import quiredist as qd
from quiredist.scores.catalogue import SCORES
from quiredist.scores.pair_score import PairScore


class Case(NamedTuple):
    name: str
    cohort: str
    label: str
    n_genes: int
    n_samples: int | None = None  # a subset, in two classes
    one_in: int = 2  # samples of the subset is in the smaller class
    n_chosen: int = 0  # these genes against all
    redundant: bool = False
    n_listed: int = 0  # of the most correlated pairs


CASES = [
    Case("prostate: raw, many ties", "prostate_singh", "class", 500),
    Case("cervical: counts, many zeros", "cervical_mirna_counts", "class", 500),
    Case("DLBCL: 58 against 19", "dlbcl_shipp", "class", 500),
    Case("SRBCT: four classes", "srbct_khan", "class", 500),
    Case("prostate: small panel", "prostate_singh", "class", 20),
    Case("prostate: 12 samples", "prostate_singh", "class", 500, n_samples=12),
    Case("prostate: 3 genes against all", "prostate_singh", "class", 2000, n_chosen=3),
    Case("cervical: redundancy", "cervical_mirna_counts", "class", 300, redundant=True),
    Case("prostate: 90 against 10", "prostate_singh", "class", 500, n_samples=100, one_in=10),
    Case("cervical: 40 samples", "cervical_mirna_counts", "class", 500, n_samples=40),
    Case(
        "prostate: a list of 1,000 correlated pairs", "prostate_singh", "class", 500, n_listed=1000
    ),
]


@cache
def read_cohort(name: str) -> xr.Dataset:
    folder = Path(os.environ["QUIREDIST_DATA"]) / "cohorts" / name
    return qd.read(folder / "expression.tsv.gz", samples=folder / "samples.tsv")


def n_significant(case: Case, seed: int, score: str = "mic3d", workers: int | None = None) -> int:
    """How many pairs pass in one scan with shuffled labels."""
    rng = np.random.default_rng(seed)
    cohort = read_cohort(case.cohort)
    cohort = cohort.isel(gene=rng.choice(cohort.sizes["gene"], case.n_genes, replace=False))
    labels = cohort[case.label].values
    if case.n_samples:
        cohort = cohort.isel(sample=rng.choice(len(labels), case.n_samples, replace=False))
        labels = np.arange(case.n_samples) % case.one_in > 0
    pairs = None
    if case.n_listed:
        pairs = np.column_stack(np.triu_indices(case.n_genes, 1))
        likeness = np.corrcoef(np.argsort(np.argsort(cohort["expression"].values, 0), 0).T)
        pairs = pairs[np.argsort(-likeness[*pairs.T])[: case.n_listed]].tolist()
    result = qd.scan(
        cohort,
        rng.permutation(labels),
        score=score,
        genes=cohort["gene"].values[: case.n_chosen] if case.n_chosen else None,
        pairs=pairs,
        redundant=case.redundant,
        top=1,
        seed=seed,
        workers=workers,
        progress=False,
    )
    return result.counts["significant"]


def suits(case: Case, score: PairScore) -> bool:
    n_classes = len(np.unique(read_cohort(case.cohort)[case.label].values))
    return (n_classes == 2 or not score.two_classes_only) and (
        score.measures_synergy or not case.redundant
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scans", type=int, default=100, help="scans per case")
    parser.add_argument("--only", default="", help="cases whose name matches this expression")
    parser.add_argument("--genes", type=int, help="genes per scan, in place of each case's own")
    parser.add_argument("--score", nargs="+", default=["mic3d"], choices=list(SCORES))
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    if "QUIREDIST_DATA" not in os.environ:
        parser.error("Set QUIREDIST_DATA to the folder that holds cohorts/.")

    logging.getLogger("quiredist").setLevel(logging.ERROR)
    print("| score | case | genes | scans with any q < 0.05 | 95% interval |")
    print("| --- " * 5 + "|")
    for (number, case), score in product(enumerate(CASES), options.score):
        if not re.search(options.only, case.name) or not suits(case, SCORES[score]()):
            continue
        available = read_cohort(case.cohort).sizes["gene"]
        case = case._replace(n_genes=min(options.genes or case.n_genes, available))
        seeds = range(number * 10**6, number * 10**6 + options.scans)
        hits = sum(n_significant(case, seed, score, options.workers) > 0 for seed in seeds)
        low, high = binomtest(hits, options.scans).proportion_ci()
        cells = (
            score,
            case.name,
            f"{case.n_genes:,}",
            f"{hits} of {options.scans}",
            f"{low:.0%}–{high:.0%}",
        )
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
