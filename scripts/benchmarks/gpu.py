"""Time scans on a GPU, and check that each gives the same pairs as the CPU.

python scripts/benchmarks/gpu.py [--permutations 100]
"""

import argparse
import time

import numpy as np
from numba import cuda

import quiredist as qd
from quiredist.scores.mic3d import Mic3d
from quiredist.scores.tile_best import Wanted

# genes, samples, classes, share of zeros
SHAPES = [(12_600, 102, 2, 0), (20_125, 177, 2, 0), (3_000, 300, 4, 0.7), (500, 1_000, 2, 0)]


def cohort(n_genes, n_samples, n_classes, zeros):
    rng = np.random.default_rng(n_samples)
    values = rng.exponential(size=(n_samples, n_genes)).round(3)
    return values * (rng.random(values.shape) >= zeros), np.arange(n_samples) % n_classes


def timed(function, *args, **options):
    start = time.perf_counter()
    result = function(*args, **options)
    return time.perf_counter() - start, result


def bare_pass(values, labels):
    """Every pair once, from host values to the best pairs: no null and no explanations."""
    score = Mic3d().on_gpu()
    genes = score.prepare(np.ascontiguousarray(values.T), labels.max() + 1)
    return score.best_of_tile(genes, None, labels, Wanted(1000, -np.inf, False, True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--permutations", type=int, default=100)
    permutations = parser.parse_args().permutations
    print(cuda.get_current_device().name)
    print("genes\tsamples\tclasses\tfirst scan s\tscan s\tbare pass s\tCPU scan s\tsame pairs")
    for shape in SHAPES:
        data = cohort(*shape)
        first, _ = timed(qd.scan, *data, device="cuda", progress=False)
        again, on_gpu = timed(qd.scan, *data, device="cuda", progress=False)
        bare, _ = timed(bare_pass, *data)
        cpu, on_cpu = timed(qd.scan, *data, progress=False) if shape[0] < 20_000 else (np.nan, None)
        same = "not run" if on_cpu is None else on_gpu.pairs.equals(on_cpu.pairs)
        times = (f"{seconds:.2f}" for seconds in (first, again, bare, cpu))
        print(*shape[:3], *times, same, sep="\t", flush=True)
    if permutations:
        options = {"device": "cuda", "permutations": permutations, "progress": False}
        seconds, _ = timed(qd.scan, *cohort(*SHAPES[0]), **options)
        print(f"{permutations} whole permutations of the first: {seconds:.1f} s")


if __name__ == "__main__":
    main()
