"""Time the lasso path over genes and products beside solvers that need the design built.

pip install ".[benchmark]"
python scripts/benchmarks/lasso.py [--adelie-python PYTHON]
python scripts/benchmarks/lasso.py --genome log|centred
python scripts/benchmarks/lasso.py --shapes
"""

import argparse
import resource
import warnings

import numpy as np
from peers import adelie_path, duality_gaps, timed
from sklearn.linear_model import lars_path
from threadpoolctl import threadpool_limits

from quiredist.solvers.lasso.path import lasso_path
from quiredist.solvers.products import ProductDesign, standardised_terms

N_SAMPLES = 142
PASS_SIDE = 1024
# samples, genes, options of the design, loss
SHAPES = [
    (142, 200, {"form": "centred"}, "squared"),
    (142, 200, {}, "logistic"),
    (142, 20_000, {"products": False}, "squared"),
    (2_000, 200, {}, "squared"),
    (2_000, 200, {"form": "centred"}, "squared"),
    (2_000, 200, {"form": "centred"}, "logistic"),
    (2_000, 20_000, {"products": False}, "squared"),
]


def cohort(n_samples, n_genes):
    """Log expression in co-expressed modules of 20. Ten genes and five pairs set the class."""
    rng = np.random.default_rng(0)
    z = rng.normal(size=(n_samples, n_genes))
    z += 0.7 * rng.normal(size=(n_samples, n_genes // 20)).repeat(20, axis=1)
    causes = z[:, rng.choice(n_genes, 20, replace=False)]
    signal = causes[:, :10].sum(axis=1) + (causes[:, 10:15] * causes[:, 15:]).sum(axis=1)
    y = (signal / signal.std() + 0.5 * rng.normal(size=n_samples) > 0).astype(float)
    return rng.normal(7, 1.5, n_genes).clip(3) + z * rng.lognormal(-0.9, 0.4, n_genes), y


def ours(x, y, repeats=3, loss="squared", **options):
    """Standardising is part of our time, and not of the peers'."""
    seconds, path = timed(lambda: lasso_path(ProductDesign(x, **options), y, loss=loss), repeats)
    print(
        f"{len(x):,} samples, {x.shape[1]:,} genes, {loss} loss {options or ''}\n"
        f"  quiredist   {seconds:7.3f} s  gap {path.gaps.max():.0e}, "
        f"{np.count_nonzero(path.weights[-1])} terms at the end",
        flush=True,
    )
    return seconds, path


def compare(n_genes, repeats, adelie_python):
    from celer import celer_path

    x, y = cohort(N_SAMPLES, n_genes)
    our_seconds, path = ours(x, y)
    singles = np.c_[np.arange(n_genes), np.full(n_genes, -1)]
    design = standardised_terms(x, np.r_[singles, np.c_[np.triu_indices(n_genes, 1)]]).columns(x)
    alphas, centred = path.alphas, y - y.mean()

    def report(name, seconds, weights):
        gap = duality_gaps(design, y, alphas, weights).max()
        apart = np.abs(design @ weights.T + y.mean() - path.predict(x)).max()
        print(
            f"  {name:11} {seconds:7.3f} s  gap {gap:.0e}, {seconds / our_seconds:.1f}× our time, "
            f"fits differ by {apart:.0e}",
            flush=True,
        )

    if adelie_python:
        report("adelie", *adelie_path(adelie_python, design, y, alphas, repeats=repeats))
    seconds, answer = timed(
        lambda: celer_path(design, centred, "lasso", alphas=alphas, tol=1e-4), repeats
    )
    report("celer", seconds, answer[1].T)
    seconds, (knots, _, at_knots) = timed(
        lambda: lars_path(design, centred, method="lasso", alpha_min=alphas[-1], max_iter=1_500),
        repeats,
    )
    weights = np.zeros((len(alphas), design.shape[1]))
    for column in np.flatnonzero(at_knots.any(axis=1)):
        weights[:, column] = np.interp(-alphas, -knots, at_knots[column])
    report("lars_path", seconds, weights)


def plain_pass(x, residual):
    """The largest pair gradient, by float32 matrix products over the upper triangle of tiles."""
    genes = np.ascontiguousarray((x - x.mean(axis=0)).T, dtype=np.float32)
    weighted, largest = genes * residual.astype(np.float32), 0.0
    for top in range(0, len(genes), PASS_SIDE):
        for left in range(top, len(genes), PASS_SIDE):
            tile = weighted[top : top + PASS_SIDE] @ genes[left : left + PASS_SIDE].T
            largest = max(largest, tile.max(), -tile.min())
    return largest


def genome(scale):
    x, y = cohort(N_SAMPLES, 20_000)
    seconds, _ = ours(x - x.mean(axis=0) if scale == "centred" else x, y, repeats=1)
    one_pass, _ = timed(lambda: plain_pass(x, y - y.mean()))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # Linux counts kB
    print(f"  {seconds / one_pass:.1f} plain passes of {one_pass:.2f} s; peak memory {peak:.2f} GB")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--adelie-python", help="a Python that has adelie")
    parser.add_argument("--genome", choices=["log", "centred"], help="all pairs of 20,000 genes")
    parser.add_argument("--shapes", action="store_true", help="other shapes of data")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", module="celer")  # its gaps are printed
    x, y = cohort(20, 20)
    lasso_path(ProductDesign(x), y)  # compiles
    with threadpool_limits(1):
        if arguments.genome:
            genome(arguments.genome)
        elif arguments.shapes:
            for n_samples, n_genes, options, loss in SHAPES:
                ours(*cohort(n_samples, n_genes), 3 if n_samples < 1000 else 1, loss, **options)
        else:
            compare(200, 3, arguments.adelie_python)
            compare(1_000, 1, arguments.adelie_python)


if __name__ == "__main__":
    main()
