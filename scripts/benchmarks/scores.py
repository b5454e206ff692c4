"""Time whole scans of the prostate cohort with each simple score, beside MDFS, on one core.

pip install ".[benchmark]"
QUIREDIST_DATA=FOLDER python scripts/benchmarks/scores.py [SCORE ...] [--genes N]
"""

import argparse
import math
import os
import time

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import mdfs
import numpy as np
from calibration import read_cohort

import quiredist as qd
from quiredist.scores.catalogue import SCORES

MDFS_GENES = 2_500  # its time per pair does not depend on the number of genes


def cpu_seconds(function, *args, **options):
    """The best of two runs, so that compiling does not count."""
    seconds = []
    for _ in range(2):
        start = time.process_time()
        function(*args, **options)
        seconds.append(time.process_time() - start)
    return min(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scores", nargs="*", default=list(SCORES)[2:])
    parser.add_argument("--genes", type=int, help="only so many, for a smaller scan")
    chosen = parser.parse_args()
    cohort = read_cohort("prostate_singh").isel(gene=slice(chosen.genes))
    n_genes = cohort.sizes["gene"]
    n_pairs = n_genes * (n_genes - 1) // 2
    values = cohort["expression"].transpose("sample", "gene").values[:, :MDFS_GENES]
    labels = np.unique(cohort["class"].values, return_inverse=True)[1].astype(np.intc)
    options = {"divisions": 1, "discretizations": 1, "return_matrix": True}
    theirs = cpu_seconds(mdfs.compute_tuples, np.asfortranarray(values, float), labels, **options)
    theirs *= n_pairs / math.comb(values.shape[1], 2)

    def report(name, seconds):
        print(
            f"| {name} | {seconds:.2f} | {n_pairs / seconds / 1e6:.1f} | {theirs / seconds:.1f}× |"
        )

    print("| score | seconds | million pairs a second | against MDFS |\n" + "| --- " * 4 + "|")
    report("MDFS, one discretisation", theirs)
    for name in chosen.scores:
        report(name, cpu_seconds(qd.scan, cohort, "class", score=name, workers=1, progress=False))


if __name__ == "__main__":
    main()
