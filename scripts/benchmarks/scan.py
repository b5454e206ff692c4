"""Time `qd.scan`, significance included, beside MDFS on the same data in one run.

pip install ".[benchmark]"
python scripts/benchmarks/scan.py [--shapes]
"""

import argparse
import os
import time

os.environ["OMP_NUM_THREADS"] = "1"  # MDFS reads this as it loads

import mdfs
import numpy as np

import quiredist as qd
from quiredist.scores.mic3d import Mic3d
from quiredist.scores.mic3d.plan import FIXED_BINS, FREE_BINS, WIDTH, grid_limits

MDFS_GENES = 600  # its time per pair does not depend on the number of genes

# genes, class sizes, share of zeros
MAIN = [(2_000, (51, 51), 0), (4_000, (51, 51), 0), (2_000, (100, 100), 0), (3_000, (100, 100), 0)]
SHAPES = [
    (5_000, (25, 25), 0),
    (3_000, (51, 51), 0),
    (1_500, (150, 150), 0),
    (500, (500, 500), 0),
    (192, (2_500, 2_500), 0),
    (3_000, (90, 12), 0),
    (3_000, (51, 51), 0.7),
    (1_500, (100,) * 3, 0),
    (2_000, (50,) * 4, 0),
    (3_000, (20,) * 10, 0),
]


def cohort(n_genes, class_sizes, zeros=0):
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat(np.arange(len(class_sizes)), class_sizes))
    values = rng.exponential(size=(len(labels), n_genes))
    return values * (rng.random(values.shape) >= zeros), labels


def pairs_per_second(function, values, *args, repeats=2, **options):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        function(values, *args, **options)
        seconds.append(time.perf_counter() - start)
    return values.shape[1] * (values.shape[1] - 1) / 2 / min(seconds)


def mdfs_rate(values, labels, discretizations):
    """MDFS takes two classes, so any others join the second."""
    return pairs_per_second(
        mdfs.compute_tuples,
        np.asfortranarray(values[:, :MDFS_GENES]),
        (labels > 0).astype(np.intc),
        divisions=1,
        discretizations=discretizations,
        return_matrix=True,
    )


def grid_cells_per_pair(class_sizes):
    """The grids tried, and their cells in one bin of the free gene: fixed bins × classes."""
    n = sum(class_sizes)
    limits = grid_limits(n, len(class_sizes), 0.6, 5)
    grids = 2 * n / limits[:, WIDTH] * (limits[:, FREE_BINS] - 1)
    return grids.sum(), grids @ limits[:, FIXED_BINS] * len(class_sizes)


def kernel_rate(values, labels):
    """One tile, without the null, the explanations or the preparation of genes."""
    score, values = Mic3d(), values[:, : 32 if len(labels) >= 1000 else 256]
    genes = score.prepare(np.ascontiguousarray(values.T), labels.max() + 1)
    return pairs_per_second(lambda _: score.score_tile(genes, None, labels), values, repeats=4)


def compare_with_mdfs():
    print("genes\tsamples\tpairs/s\tMDFS pairs/s\tratio\ttwo cores")
    for n_genes, sizes, zeros in MAIN:
        data = cohort(n_genes, sizes, zeros)
        ours = pairs_per_second(qd.scan, *data, workers=1, progress=False)
        theirs = mdfs_rate(*data, discretizations=30)
        both = pairs_per_second(qd.scan, *data, workers=2, progress=False)
        figures = f"{ours:,.0f}\t{theirs:,.0f}\t{ours / theirs:.2f}×\t{both / ours:.2f}×"
        print(n_genes, sum(sizes), figures, sep="\t", flush=True)


def look_for_cliffs():
    print(
        "genes\tclasses\tzeros\tgrids\tkernel µs/pair\tns/cell\tscan pairs/s\tMDFS pairs/s\tratio"
    )
    for n_genes, sizes, zeros in SHAPES:
        data = cohort(n_genes, sizes, zeros)
        grids, cells = grid_cells_per_pair(sizes)
        seconds = 1 / kernel_rate(*data)
        ours = pairs_per_second(qd.scan, *data, repeats=1, workers=1, progress=False)
        theirs = mdfs_rate(*data, discretizations=30)
        print(
            f"{n_genes}\t{'+'.join(map(str, sizes))}\t{zeros:.0%}\t{grids:,.0f}"
            f"\t{1e6 * seconds:.2f}\t{1e9 * seconds / cells:.2f}"
            f"\t{ours:,.0f}\t{theirs:,.0f}\t{ours / theirs:.2f}×",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", action="store_true", help="other sizes, classes and ties")
    benchmark = look_for_cliffs if parser.parse_args().shapes else compare_with_mdfs
    qd.scan(*cohort(40, (10, 10)), progress=False)  # compiles
    benchmark()


if __name__ == "__main__":
    main()
