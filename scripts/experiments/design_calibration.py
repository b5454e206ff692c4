"""How often does a scan report a finding when labels are shuffled in a way that keeps the design?

    QUIREDIST_DATA=FOLDER python scripts/experiments/design_calibration.py [--only batch]

About 5% or fewer is right. Each scan takes fresh genes of a real cohort, fresh labels and a fresh
seed. Further scans get a planted exclusive-or pair, which should be a finding.
"""

import argparse
import logging
import os
import re
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from scipy.special import expit
from scipy.stats import binomtest, zscore

import quiredist as qd
from quiredist.scores.catalogue import SCORES

SCANB, PAIRED, CELLS = (
    "breast_scanb_gse96058",
    "lung_tcga_luad_tumour_normal",
    "sc_zhao_glioblastoma",
)
WRONG_LABELS = 0.05  # of the planted pair


@cache
def read_cohort(name):
    folder = Path(os.environ["QUIREDIST_DATA"]) / "cohorts" / name
    if name == CELLS:
        return qd.read(folder / "cells.h5ad")
    return qd.read(folder / "expression.tsv.gz", samples=folder / "samples.tsv")


def some_genes(name, n_genes, rng):
    """From the most variable fifth, where batches and subtypes show most."""
    cohort = read_cohort(name)
    variable = np.argsort(-cohort["expression"].values.std(axis=0))
    pool = variable[: max(len(variable) // 5, 2 * n_genes)]
    return cohort.isel(gene=rng.choice(pool, min(n_genes, len(pool)), replace=False))


def annotated(cohort, /, **columns):
    """With these columns only."""
    bare = cohort.reset_coords(drop=True)
    return bare.assign_coords({name: ("sample", values) for name, values in columns.items()})


def shuffled_within(labels, groups, rng):
    labels = np.array(labels)
    for group in np.unique(groups):
        labels[groups == group] = rng.permutation(labels[groups == group])
    return labels


def replicated(n_genes, rng, sizes, labels, named=True):
    cohort = some_genes(SCANB, n_genes, rng)
    patients = np.repeat(np.arange(len(sizes)), sizes)
    cohort = cohort.isel(sample=rng.choice(400, len(sizes), replace=False)[patients])
    cohort = cohort.assign_coords(sample=[f"s{i}" for i in range(len(patients))])
    values = cohort["expression"]
    cohort["expression"] = values + 0.3 * values.values.std(axis=0) * rng.normal(size=values.shape)
    columns = {"patient": patients} if named else {}
    return annotated(cohort, y=labels[patients], **columns), {}, patients


def replicates(n_genes, rng):
    return replicated(n_genes, rng, [3] * 40, np.arange(40) % 2)


def unnamed_replicates(n_genes, rng):
    return replicated(n_genes, rng, [3] * 40, np.arange(40) % 2, named=False)


def uneven_replicates(n_genes, rng):
    labels = np.arange(60) % 2
    return replicated(n_genes, rng, rng.integers(1, 3, 60) + 2 * labels, labels)


def paired(n_genes, rng):
    cohort = some_genes(PAIRED, n_genes, rng)
    patients = cohort["patient"].values
    labels = shuffled_within(cohort["class"].values == "tumour", patients, rng)
    return annotated(cohort, y=labels.astype(int), patient=patients), {}, None


def paired_and_adjusted(n_genes, rng):
    return paired(n_genes, rng)[0], {"covariates": "patient"}, None


def cells(n_genes, rng):
    cohort = some_genes(CELLS, min(n_genes, 100), rng)
    cohort = cohort.isel(sample=rng.choice(5000, 400, replace=False))
    return cohort, np.unique(cohort["donor"].values, return_inverse=True)[1]


def cells_within_donors(n_genes, rng):
    cohort, donors = cells(n_genes, rng)
    labels = rng.random(len(donors)) < rng.permutation(np.linspace(0.1, 0.9, 5))[donors]
    return annotated(cohort, y=labels.astype(int), donor=donors), {}, None


def whole_donors(n_genes, rng):
    cohort, donors = cells(n_genes, rng)
    return annotated(cohort, y=rng.permutation([0, 0, 0, 1, 1])[donors], donor=donors), {}, donors


def batch(n_genes, rng):
    """Two studies of breast cancer, side by side as they were published."""
    first, second = read_cohort(SCANB), read_cohort("breast_bild_gse3143")
    genes = rng.choice(np.intersect1d(first["gene"], second["gene"]), n_genes, replace=False)
    parts = [each["expression"].sel(gene=genes).values[:158] for each in (first, second)]
    study = np.repeat([0, 1], 158)
    labels = rng.random(316) < np.array([0.15, 0.6])[study]
    return annotated(qd.read(np.vstack(parts)), y=labels.astype(int), cohort=study), {}, None


def discrete_covariate(n_genes, rng):
    cohort = some_genes(SCANB, n_genes, rng)
    cohort = cohort.isel(sample=np.isfinite(cohort["pgr_status"].values))
    er = cohort["er_positive"].values
    labels = shuffled_within(cohort["pgr_status"].values, er, rng)
    return annotated(cohort, y=labels, er=er), {"covariates": "er"}, None


def continuous_covariate(n_genes, rng):
    """The level of ESR1, which splits the tumours as no other measurement does."""
    cohort = some_genes(SCANB, n_genes, rng)
    level = zscore(read_cohort(SCANB)["expression"].sel(gene="ESR1").values)
    labels = rng.random(400) < expit(2 * level)
    return annotated(cohort, y=labels.astype(int), level=level), {"covariates": "level"}, None


CASES = {
    "replicates: 40 SCAN-B tumours × 3": replicates,
    "the same, with no patient column": unnamed_replicates,
    "replicates: 1–2 of a control, 3–4 of a case": uneven_replicates,
    "paired: LUAD tumour and normal": paired,
    "the same, with `--covariates patient`": paired_and_adjusted,
    "donors: 400 cells of 5, classes within donors": cells_within_donors,
    "donors: one class for each of the 5": whole_donors,
    "batch: SCAN-B and Bild as `cohort`": batch,
    "discrete covariate: PGR shuffled within ER": discrete_covariate,
    "continuous covariate: labels drawn from ESR1": continuous_covariate,
}


def plant(cohort, units, rng, is_linear):
    """Makes the first two genes an exclusive-or of the labels, or their difference follow them."""
    values, labels = cohort["expression"].values.astype(float), cohort["y"].values
    units = np.arange(len(labels)) if units is None else units
    signs, wrong = rng.choice([-1, 1], units.max() + 1), rng.random(units.max() + 1) < WRONG_LABELS
    both = np.column_stack([signs[units], np.where(labels != wrong[units], 1, -1) * signs[units]])
    if is_linear:
        both = 2 * rng.normal(size=(len(labels), 1)) + np.outer(labels - 0.5, [1, -1])
    values[:, :2] = 8 + 2 * both + 0.5 * rng.normal(size=both.shape)
    return cohort.assign(expression=(("sample", "gene"), values))


def findings(case, n_genes, seed, score, is_planted):
    rng = np.random.default_rng(seed)
    cohort, options, units = case(n_genes, rng)
    if is_planted:
        # Taking out the mean of two samples mirrors them, which leaves nothing of an exclusive-or.
        cohort = plant(cohort, units, rng, is_linear=case is paired_and_adjusted)
    result = qd.scan(cohort, "y", score=score, seed=seed, progress=False, **options)
    found = result.pairs[result.pairs["finding"]]
    if is_planted:
        return found[["gene_a", "gene_b"]].isin(cohort["gene"].values[:2]).all(axis=1).any()
    return result.counts["findings"] > 0


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scans", type=int, default=100, help="shuffled scans per case")
    parser.add_argument("--planted", type=int, default=10, help="scans with a planted pair")
    parser.add_argument("--only", default="", help="cases whose name matches this expression")
    parser.add_argument("--genes", type=int, default=150)
    parser.add_argument("--score", nargs="+", default=["mic3d"], choices=list(SCORES))
    options = parser.parse_args()
    if "QUIREDIST_DATA" not in os.environ:
        parser.error("Set QUIREDIST_DATA to the folder that holds cohorts/.")
    logging.getLogger("quiredist").setLevel(logging.ERROR)

    print("| score | design | scans with a finding | 95% interval | planted pair found |")
    print("| --- " * 5 + "|")
    for (number, (name, case)), score in product(enumerate(CASES.items()), options.score):
        if not re.search(options.only, name):
            continue
        hits, found = (
            sum(findings(case, options.genes, number * 10**6 + i, score, planted) for i in range(n))
            for planted, n in ((False, options.scans), (True, options.planted))
        )
        low, high = binomtest(hits, options.scans).proportion_ci()
        cells = f"{hits} of {options.scans} | {low:.0%}–{high:.0%} | {found} of {options.planted}"
        print(f"| {score} | {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
