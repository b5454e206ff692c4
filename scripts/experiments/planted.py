"""Do scans find planted pairs, and keep quiet about a differential gene plus a sample factor?

python scripts/experiments/planted.py [--seeds 5]
"""

import argparse
from collections import Counter

import quiredist as qd
from quiredist.cohort.simulate import PATTERNS, simulate

# Samples, the gene's class effect and the factor's spread, both in standard deviations of a gene.
FACTOR_CASES = [(100, 2, 2), (100, 3, 3), (100, 6, 4), (200, 2, 2), (200, 3, 1.5)]


def planted_pairs(n_samples: int, n_seeds: int, workers: int | None) -> None:
    found: Counter[str] = Counter()
    for seed in range(n_seeds):
        cohort, pairs, _ = simulate(n_samples, 2000, seed=seed)
        table = qd.scan(cohort, "class", top=3, seed=seed, workers=workers, progress=False).pairs
        kinds = table[table["finding"]].set_index(["gene_a", "gene_b"])["explanation"].to_dict()
        found.update(f"{pattern} {kinds.get((a, b), 'missed')}" for a, b, pattern in pairs)
    print(f"{n_samples} samples, {', '.join(PATTERNS)} among 2,000 genes:", dict(found), flush=True)


def factor_only(
    n_samples: int, effect: float, factor: float, n_seeds: int, workers: int | None
) -> None:
    totals: Counter[str] = Counter()
    for seed in range(n_seeds):
        options = {"n_differential": 1, "effect": effect, "sample_factor": factor}
        cohort = simulate(n_samples, 300, patterns=[], seed=seed, **options).cohort
        values = 2**cohort if seed % 2 else cohort  # raw and log in turn
        counts = qd.scan(values, "class", top=1, seed=seed, workers=workers, progress=False).counts
        totals.update({key: counts[key] for key in ("significant", "sample_wide", "carried")})
        totals["scans with a finding"] += counts["interaction"] + counts["additive"] > 0
    print(f"{n_samples} samples, effect {effect}, factor {factor}:", dict(totals), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=5, help="cohorts per case")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    for case in FACTOR_CASES:
        factor_only(*case, options.seeds, options.workers)
    for n_samples in (100, 200):
        planted_pairs(n_samples, options.seeds, options.workers)


if __name__ == "__main__":
    main()
