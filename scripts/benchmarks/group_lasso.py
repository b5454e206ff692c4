"""Time the group lasso path beside adelie and celer, which need duplicated columns.

pip install ".[benchmark]"
python scripts/benchmarks/group_lasso.py [--adelie-python PYTHON] [--celer] [--shapes]
"""

import argparse

import numpy as np
from peers import adelie_path, duality_gaps, timed
from threadpoolctl import threadpool_limits

from quiredist.solvers.group_lasso.path import group_lasso_path
from quiredist.solvers.groups import Groups

# samples, genes, sets, whether genes in no set are groups, penalties
MAIN = [(142, 20_000, 520, False, 50), (142, 20_000, 2_434, False, 50)]
SHAPES = [
    (100, 8_659, 1_000, True, 5),
    (100, 8_659, 9_000, True, 5),
    (100, 74_000, 0, True, 5),
    (500, 10_000, 1_000, True, 20),
    (2_000, 10_000, 1_000, False, 5),
    (2_000, 10_000, 0, True, 5),
    (5_000, 500, 50, True, 20),
]
GOAL = 1e-6


def problem(n_samples, n_genes, n_sets, singletons):
    """Genes in co-expressed modules of 100, and sets of 5 to 500 that lean towards one module."""
    rng = np.random.default_rng(0)
    module_of = np.arange(n_genes) // 100
    z = rng.normal(size=(n_samples, n_genes))
    z += 0.7 * rng.normal(size=(n_samples, module_of[-1] + 1))[:, module_of]
    z = np.asfortranarray((z - z.mean(axis=0)) / z.std(axis=0))  # by column, as the peers get it
    sets = []
    for size in np.clip(rng.lognormal(3.3, 1.1, n_sets), 5, 500).astype(int):
        near = 100 * rng.choice(module_of) + rng.integers(100, size=size // 3)
        sets.append(np.r_[near % n_genes, rng.integers(n_genes, size=size - len(near))])
    causes = np.concatenate(sets[:5]) if sets else rng.integers(n_genes, size=100)
    signal = z[:, causes] @ rng.normal(size=len(causes))
    y = (signal / signal.std() + 0.5 * rng.normal(size=n_samples) > 0).astype(float)
    return z, y, Groups.of(sets, n_genes, singletons=singletons)


def celer_path(x, y, alphas, groups):
    from celer import celer_path

    options = {"groups": groups.sizes.tolist(), "weights": groups.factors.copy(), "tol": 1e-8}
    seconds, answer = timed(
        lambda: celer_path(x, y - y.mean(), "grouplasso", alphas=alphas, **options), repeats=1
    )
    return seconds, answer[1].T


def compare(shape, arguments):
    n_samples, n_genes, n_sets, singletons, n_alphas = shape
    z, y, groups = problem(n_samples, n_genes, n_sets, singletons)
    ratios, repeats = np.geomspace(1, 0.05, n_alphas), 3 if n_samples < 500 else 1
    print(f"\n{n_samples:,} samples, {n_genes:,} genes, {n_sets:,} sets, {len(groups):,} groups")
    ours, path = timed(lambda: group_lasso_path(z, y, groups, ratios=ratios), repeats)
    print(f"  quiredist           {ours:7.3f} s  gap {path.gaps.max():.0e}")
    seconds, other = timed(
        lambda: group_lasso_path(z, y, groups, ratios=ratios, loss="logistic"), repeats
    )
    print(f"  quiredist, logistic {seconds:7.3f} s  gap {other.gaps.max():.0e}")
    if not (arguments.adelie_python or arguments.celer):
        return
    x, layout = np.asfortranarray(z[:, groups.columns]), (groups.starts[:-1], groups.factors)

    def report(name, seconds, latent):
        gap = duality_gaps(x, y, path.alphas, latent, *layout).max()
        weights = np.array([np.bincount(groups.columns, row, n_genes) for row in latent])
        print(
            f"  {name:19} {seconds:7.3f} s  gap {gap:.0e}  {seconds / ours:5.1f}× our time, "
            f"weights differ by {abs(weights - path.weights).max():.0e}",
            flush=True,
        )
        return gap

    # adelie's tolerance is not a gap: tighten it until the gap is near the goal.
    for tol in (1e-15, 1e-16, 1e-17) if arguments.adelie_python else ():
        answer = adelie_path(
            arguments.adelie_python, x, y, path.alphas, *layout, tol=tol, repeats=repeats
        )
        if report(f"adelie, tol {tol:.0e}", *answer) <= 5 * GOAL:
            break
    if arguments.celer:
        report("celer, tol 1e-08", *celer_path(x, y, path.alphas, groups))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--adelie-python", help="a Python that has adelie")
    parser.add_argument("--celer", action="store_true", help="also run celer, which is slow")
    parser.add_argument("--shapes", action="store_true", help="other shapes of data")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        group_lasso_path(
            *problem(400, 1_000, 20, True), ratios=[0.1, 0.01]
        )  # compiles both solvers
        for shape in SHAPES if arguments.shapes else MAIN:
            compare(shape, arguments)


if __name__ == "__main__":
    main()
