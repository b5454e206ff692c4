"""The interaction test's power, its screen's misses, and its second question under additive labels.

python scripts/experiments/interaction.py power [--scans 100]
QUIREDIST_DATA=FOLDER python scripts/experiments/interaction.py screen | additive
"""

import argparse
import logging
import os
from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy.special import expit
from scipy.stats import zscore

import quiredist as qd
from quiredist.cohort.design import Design
from quiredist.engine.launch import open_runner
from quiredist.pairs.search import PairSearch
from quiredist.scores.interaction import Interaction

GENES = 1000


def flipped(labels, rng):
    return labels != (rng.random(len(labels)) < 0.1)


def drawn(odds, rng):
    return rng.random(len(odds)) < expit(odds)


def checkerboard(a, b, rng):
    return flipped((np.abs(a) < 0.43) != (b > 0), rng)


def changed_correlation(a, b, rng):
    labels = np.arange(len(a)) % 2 == 1
    b[labels] = 0.7 * a[labels] + np.sqrt(1 - 0.7**2) * b[labels]
    return labels


TRUTHS = [
    (102, "exclusive-or, a tenth of labels wrong", lambda a, b, rng: flipped(a * b > 0, rng)),
    (
        102,
        "abs(a − b) above its median, a tenth wrong",
        lambda a, b, rng: flipped(abs(a - b) > np.median(abs(a - b)), rng),
    ),
    (102, "3 × 2 checkerboard, a tenth wrong", checkerboard),
    (200, "3 × 2 checkerboard, a tenth wrong", checkerboard),
    (200, "log odds 1.5·a·b", lambda a, b, rng: drawn(1.5 * a * b, rng)),
    (200, "correlation 0.7 in one class, 0 in the other", changed_correlation),
    (500, "log odds 0.6·a·b", lambda a, b, rng: drawn(0.6 * a * b, rng)),
    (500, "log odds 2.5·a where b > 0", lambda a, b, rng: drawn(2.5 * a * (b > 0), rng)),
]


def is_found(result, column="finding"):
    found = result.pairs[result.pairs[column]]
    return bool(((found["gene_a"] == "0") & (found["gene_b"] == "1")).any())


def power(options):
    print("| samples | truth | " + " | ".join(options.score) + " |")
    for n, name, truth in TRUTHS:
        found = np.zeros(len(options.score))
        for seed in range(options.scans):
            x = (rng := np.random.default_rng(seed)).normal(size=(n, GENES))
            y = truth(x[:, 0], x[:, 1], rng).astype(int)
            scans = (
                qd.scan(x, y, score=s, top=20, seed=seed, progress=False) for s in options.score
            )
            found += [is_found(each) for each in scans]
        cells = " | ".join(f"{count / options.scans:.0%}" for count in found)
        print(f"| {n} | {name} | {cells} |", flush=True)


@cache
def cohort(name):
    folder = Path(os.environ["QUIREDIST_DATA"]) / "cohorts" / name
    return qd.read(folder / "expression.tsv.gz", samples=folder / "samples.tsv")


def searched(score, values, labels):
    """The pairs that were fitted, best first, and how many of them are findings."""
    with open_runner() as runner:
        names, shared = np.arange(len(values)).astype(str), partial(np.take, values, axis=0)
        found = PairSearch(runner, score, Design.of(labels), names, shared, None, 10**6).test()
    return found.pairs @ [len(values), 1], found.significance.n_significant()


def screen(options):
    print("| cohort | label | genes | findings, fitting every pair | pass the screen | findings |")
    for name, label, n_genes in (
        ("breast_scanb_gse96058", "er_positive", 1500),
        ("breast_maqc2_gse20194", "er_positive", 1251),
        ("prostate_singh", "class", 1500),
        ("dlbcl_shipp", "class", 1500),
        ("breast_scanb_gse96058", "pam50_subtype", 400),
    ):
        values = cohort(name)["expression"].values.T
        values = values[np.argsort(-values.std(axis=1))[:n_genes]]
        labels = np.unique(cohort(name)[label].values, return_inverse=True)[1]
        (every, n_whole), (fitted, n_found) = (
            searched(Interaction(screened), values, labels) for screened in (False, True)
        )
        kept = np.isin(every[:n_whole], fitted).mean()
        print(f"| {name} | {label} | {n_genes:,} | {n_whole:,} | {kept:.1%} | {n_found:,} |")


def additive(options):
    """Labels from many real genes; then with a product of two of them as well."""
    values = cohort("breast_scanb_gse96058")["expression"].values
    x = zscore(values[:, np.argsort(-values.std(axis=0))[:GENES]].astype(float))
    print(
        "| labels | scans with a finding | with a pair beyond single genes | planted one beyond |"
    )
    for name, weights, strength, product in (
        ("like ER", "fitted", 3, 0),
        ("random weights on all genes", "all", 3, 0),
        ("random weights on 50 genes", "some", 2, 0),
        ("random weights on all genes, and 1.4·a·b", "all", 3, 1.4),
    ):
        if options.only not in name:
            continue
        counts = np.zeros(3, int)
        for seed in range(options.scans):
            genes = x[:, (rng := np.random.default_rng(seed)).permutation(GENES)]
            w = rng.normal(size=GENES) * (np.arange(GENES) >= (GENES - 50) * (weights == "some"))
            if weights == "fitted":
                er = zscore(cohort("breast_scanb_gse96058")["er_positive"].values)
                w = genes.T @ np.linalg.solve(genes @ genes.T + 3 * GENES * np.eye(len(er)), er)
            y = drawn(strength * zscore(genes @ w) + product * genes[:, 0] * genes[:, 1], rng)
            result = qd.scan(genes, y.astype(int), score="interaction", seed=seed, progress=False)
            found = result.counts["findings"], result.counts["beyond_genes"]
            counts += [*map(bool, found), is_found(result, "beyond_genes")]
        print(
            f"| {name} | " + " | ".join(f"{n} of {options.scans}" for n in counts) + " |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["power", "screen", "additive"])
    parser.add_argument("--scans", type=int, default=100)
    parser.add_argument("--only", default="", help="additive labels whose name holds this")
    parser.add_argument("--score", nargs="+", default=["interaction", "mic3d"])
    options = parser.parse_args()
    logging.getLogger("quiredist").setLevel(logging.ERROR)
    {"power": power, "screen": screen, "additive": additive}[options.part](options)


if __name__ == "__main__":
    main()
