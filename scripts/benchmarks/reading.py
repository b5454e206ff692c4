"""Time `import_cohort` against pyarrow's parse of the same text, and report peak memory."""

import argparse
import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
from pyarrow import csv

from quiredist.cohort.store import import_cohort


def write_table(path: Path, n_genes: int, n_samples: int) -> None:
    values = np.random.default_rng(0).normal(8, 2, (600, n_samples)).round(4)
    rows = ["\t".join(map(str, row)) for row in values]
    with path.open("w") as file:
        print("gene", *(f"S{i}" for i in range(n_samples)), sep="\t", file=file)
        file.writelines(f"G{i}\t{rows[i % len(rows)]}\n" for i in range(n_genes))


def measure(path: Path, block_mib: int | None) -> None:
    cpu, wall = time.process_time(), time.perf_counter()
    if block_mib is None:
        import_cohort(path, path.with_suffix(".zarr"))
    else:
        csv.read_csv(
            path, csv.ReadOptions(block_size=block_mib << 20), csv.ParseOptions(delimiter="\t")
        )
    print(
        f"pyarrow, {block_mib} MiB blocks:" if block_mib else "quiredist import:",
        f"{time.process_time() - cpu:.1f} s CPU, {time.perf_counter() - wall:.1f} s wall,",
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MiB peak (Linux)",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--genes", type=int, default=60_000)
    parser.add_argument("--samples", type=int, default=2_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "matrix.tsv")
        write_table(table, options.genes, options.samples)
        # 1 MiB is pyarrow's default; larger blocks suit wide tables better.
        for block in (None, 1, 32):
            # A process each, so that peak memory is its own.
            process = multiprocessing.get_context("spawn").Process(
                target=measure, args=(table, block)
            )
            process.start()
            process.join()
