"""Other solvers on a built design, for the solver benchmarks.

adelie pins NumPy below 2, so it runs under another Python, which executes this file:

python -m venv ADELIE && ADELIE/bin/pip install adelie
python scripts/benchmarks/group_lasso.py --adelie-python ADELIE/bin/python
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def timed(function, repeats=3):
    """The least CPU time of some calls, and the last call's result."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = function()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def duality_gaps(x, y, alphas, weights, starts=None, factors=None):
    """(primal − dual)/primal of the squared loss, for centred `x` and `weights[alpha, column]`.

    Groups begin at the columns `starts`, and `factors` scale their penalties. Without `starts`
    this is the lasso.
    """
    starts = np.arange(x.shape[1]) if starts is None else starts
    factors = np.ones(len(starts)) if factors is None else factors
    y, penalties = y - y.mean(), len(y) * np.asarray(alphas)
    residuals = y - weights @ x.T
    scores = np.sqrt(np.add.reduceat((residuals @ x) ** 2, starts, axis=1)) / factors
    points = residuals * (penalties / np.maximum(penalties, scores.max(axis=1)))[:, None]
    norms = np.sqrt(np.add.reduceat(weights**2, starts, axis=1)) @ factors
    primal = (residuals**2).sum(axis=1) / 2 + penalties * norms
    return 1 - (points * (y - points / 2)).sum(axis=1) / primal


def adelie_path(python, x, y, alphas, starts=None, factors=None, *, tol=1e-7, repeats=3):
    """Seconds and `weights[alpha, column]` from adelie. Only its solver is timed."""
    starts = np.arange(x.shape[1]) if starts is None else starts
    factors = np.ones(len(starts)) if factors is None else factors
    problem = {"x": x, "y": y, "alphas": alphas, "starts": starts, "factors": factors}
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "problem.npz"), **problem, tol=tol, repeats=repeats)
        subprocess.run([python, __file__, folder], check=True, env=os.environ | ONE_THREAD)
        with np.load(Path(folder, "answer.npz")) as answer:
            return float(answer["seconds"]), answer["weights"]


def _solve_with_adelie(folder):
    import adelie

    problem = dict(np.load(folder / "problem.npz"))
    x = np.asfortranarray(problem["x"])
    seconds, state = timed(
        lambda: adelie.grpnet(
            x,
            adelie.glm.gaussian(problem["y"]),
            groups=problem["starts"],
            penalty=problem["factors"],
            lmda_path=problem["alphas"],
            tol=float(problem["tol"]),
            max_iters=10**7,
            early_exit=False,
            progress_bar=False,
        ),
        int(problem["repeats"]),
    )
    np.savez(folder / "answer.npz", seconds=seconds, weights=state.betas.toarray())


if __name__ == "__main__":
    _solve_with_adelie(Path(sys.argv[1]))
