"""SVM-RFE: genes leave a linear support vector machine, the smallest weights first."""

import numpy as np

from quiredist.solvers.blas import subtract_outer
from quiredist.solvers.svc import Machines

ONE_BY_ONE = 200  # above this many genes, a tenth leaves at each step
# C times samples times genes: a hard margin while genes far outnumber samples, and no slow,
# hopeless search for one when they do not.
COST = 1000.0


def rfe_order(z: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """All genes of the standardised `z[sample, gene]`, the last to leave first.

    With three or more classes, the squared weights of each class against the rest are summed.
    """
    classes = np.unique(labels)
    targets = classes[1:] if len(classes) == 2 else classes
    machines = Machines(labels == targets[:, None], COST / len(z))
    order, left = np.arange(z.shape[1]), z.shape[1]
    values, gram = np.ascontiguousarray(z.T), z @ z.T
    while left > 1:
        machines.fit(gram, scale=1 / left)
        importance = np.square(values @ machines.weights.T).sum(axis=1)
        ranks = np.lexsort((order[:left], -importance))
        order[:left] = order[ranks]
        left = max(left - left // 10, ONE_BY_ONE) if left > ONE_BY_ONE else left - 1
        leaving, values = values[ranks[left:]], values[ranks[:left]]
        subtract_outer(gram, leaving)
    return order
