"""How often does each score find a planted pair?

    python scripts/experiments/power.py [--trials 200] [--samples 102] [--genes 1000] [--noise 0.1]

Genes are independent and standard normal. A pair is found if its score alone would give q < 0.05
in a scan of that many genes, by the scan's own null and tail.
"""

import argparse

import numpy as np
from scipy.stats import norm

from quiredist.cohort.design import Design
from quiredist.scores.catalogue import SCORES
from quiredist.stats.histogram import Histogram
from quiredist.stats.significance import SIGNIFICANCE_LEVEL, Significance

# The upper half of each quantity is class 1.
PATTERNS = {
    "XOR": lambda a, b: a * b,
    "x1 − x2": lambda a, b: a - b,
    "x1 + x2": lambda a, b: a + b,
    "\\|x1 − x2\\|": lambda a, b: np.abs(a - b),
    "3 × 2 checkerboard": lambda a, b: (np.abs(a) - norm.ppf(2 / 3)) * b,
    "x1 alone": lambda a, b: a,
}


def planted(pattern, labels, noise, rng):
    """Two genes that follow `labels`, but for a share `noise` of samples that swap classes."""
    genes = rng.normal(size=(2, len(labels)))
    genes = genes[:, np.argsort(pattern(*genes))]
    half, n_swapped = len(labels) // 2, round(noise * len(labels) / 2)
    low = rng.choice(half, n_swapped, replace=False)
    high = half + rng.choice(len(labels) - half, n_swapped, replace=False)
    genes[:, np.r_[low, high]] = genes[:, np.r_[high, low]]
    return genes


def chance_of(score, n_genes, labels, rng):
    values = rng.normal(size=(n_genes, len(labels)))
    plan = score.plan_null(np.arange(n_genes).astype(str), design := Design.of(labels))
    parts = (score.run_null(task, values[task.genes], design) for task in plan.tasks)
    null = sum(parts, Histogram())
    return Significance(null, null, chi_squared=score.chi_squared(labels))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--samples", type=int, default=102)
    parser.add_argument("--genes", type=int, default=1000)
    parser.add_argument("--noise", type=float, default=0.1, help="share of wrong labels")
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    labels = (np.arange(options.samples) >= options.samples // 2).astype(np.intp)
    bar = SIGNIFICANCE_LEVEL / (options.genes * (options.genes - 1) / 2)
    trials = [
        np.array([planted(pattern, labels, options.noise, rng) for _ in range(options.trials)])
        for pattern in PATTERNS.values()
    ]

    print(f"| score | {' | '.join(PATTERNS)} |\n" + "| --- " * (len(PATTERNS) + 1) + "|")
    for name, kind in SCORES.items():
        if kind.is_interaction_test:  # see interaction.py
            continue
        score = kind()
        chance = chance_of(score, options.genes, labels, rng)
        cells = []
        for pairs in trials:
            scores = [score.score_tile(score.prepare(p, 2), None, labels)[0, 1] for p in pairs]
            cells.append(f"{np.mean(chance.p_values(scores) < bar):.0%}")
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
