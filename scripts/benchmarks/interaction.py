"""A whole interaction scan of noise, beside the bare float32 product over the same pairs.

    python scripts/benchmarks/interaction.py [--genes 15000] [--samples 500 2000] [--workers 2]

The scan includes its checks, both questions, their nulls and the table. The product runs on the
same tiles and threads. The peers are timed on fewer genes with one thread, and scaled to all pairs
and threads. MatrixEpistasis's method, the exact partial correlation of a linear model from matrix
products, is written out here in NumPy; it has no squares, null or second question.
"""

import argparse
import math
import resource
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
from threadpoolctl import threadpool_limits

import quiredist as qd
from quiredist.scores.mic3d import Mic3d

SIDE = 1024


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def bare_product(genes, workers):
    blocks = [genes[start : start + SIDE] for start in range(0, len(genes), SIDE)]
    tiles = [(a, b) for i, a in enumerate(blocks) for b in blocks[i:]]
    with ThreadPoolExecutor(workers) as pool:
        for _ in pool.map(lambda tile: (tile[0] @ tile[1].T).shape, tiles):
            pass


def partial_correlations(a, b, y):
    """Of y and a·b given a and b, for standardised genes."""
    n, y = len(y), (y - y.mean()) / y.std()
    r, with_y, with_a = a @ b.T / n, (a * y) @ b.T / n, (a * a) @ b.T / n
    with_b, spread = a @ (b * b).T / n, (a * a) @ (b * b).T / n - r * r
    y_a, y_b = (a @ y / n)[:, None], b @ y / n
    rest_b, y_rest, free = with_b - r * with_a, y_b - r * y_a, 1 - r * r
    covariance = with_y - with_a * y_a - rest_b * y_rest / free
    return covariance / np.sqrt(
        (spread - with_a**2 - rest_b**2 / free) * (1 - y_a**2 - y_rest**2 / free)
    )


def peers(genes, y):
    """Seconds for one pair on one thread."""
    a, b = genes[:SIDE], genes[SIDE : 2 * SIDE]
    yield "MatrixEpistasis", seconds(lambda: partial_correlations(a, b, y.astype("f4"))) / SIDE**2
    score = Mic3d()
    rows, columns = (score.prepare(each[:48], 2) for each in (a, b))
    score.score_tile(rows, columns, y)
    yield "MIC3D", seconds(lambda: score.score_tile(rows, columns, y)) / 48**2
    if find_spec("mdfs"):
        import mdfs

        x, labels = np.asfortranarray(genes[:400].T, np.float64), y.astype(np.intc)
        for count in (1, 30):
            taken = seconds(
                lambda count=count: mdfs.compute_max_ig(
                    x, labels, dimensions=2, discretizations=count, range_=0.5, seed=0
                )
            )
            yield f"MDFS-{count}", taken / math.comb(400, 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--genes", type=int, default=15_000)
    parser.add_argument("--samples", type=int, nargs="+", default=[500, 2000])
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    rng, n_pairs = np.random.default_rng(0), math.comb(options.genes, 2)
    for n in options.samples:
        genes, y = rng.standard_normal((options.genes, n), np.float32), np.arange(n) % 2

        def scan(x, y=y):
            qd.scan(x, y, score="interaction", workers=options.workers, progress=False)

        scan(genes[:1500].T)  # compiles
        with threadpool_limits(1):
            product = min(
                seconds(lambda g=genes: bare_product(g, options.workers)) for _ in range(3)
            )
            ours = seconds(lambda g=genes: scan(g.T))
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
            print(f"{n} samples: product {product:.2f} s; scan {ours:.1f} s", end=" ")
            print(f"= {ours / product:.1f} products, in {peak:.1f} GB")
            for name, each in peers(genes, y):
                theirs = each * n_pairs / options.workers
                print(f"  {name}: {theirs:,.1f} s, {theirs / ours:,.1f} times the scan")


if __name__ == "__main__":
    main()
