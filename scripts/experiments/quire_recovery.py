"""How often methods recover two planted interactions, by the route that could reveal them.

python scripts/experiments/quire_recovery.py [METHOD ...]
"""

import argparse

import numpy as np
from sklearn.metrics import roc_auc_score

from quiredist.cohort.design import Design
from quiredist.knowledge.matching import match_knowledge
from quiredist.models.methods.catalogue import find_method
from quiredist.models.training import Training

TRAINED, TESTED, SET_SIZE = 200, 1000, 20
PLANTED = {(0, 1), (2, 3)}
# Genes, those with a main effect, its size, whether there are gene sets, and a network.
ROUTES = {
    "200 genes, no main effects": (200, slice(0), 0, False, False),
    "main effects of 0.5": (1000, slice(4), 0.5, False, False),
    "main effects of 0.25": (1000, slice(4), 0.25, False, False),
    "main effects in their gene set": (1000, slice(4, 8), 0.5, True, False),
    "network edges": (1000, slice(0), 0, False, True),
    "network edges inside a gene set": (1000, slice(0), 0, True, True),
    "none of these": (1000, slice(0), 0, False, False),
}


def cohort(route, seed):
    """Log-scale genes, of mean 7 and spread 0.5; labels; and what is known of the genes."""
    p, carriers, effect, with_sets, with_network = ROUTES[route]
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(TRAINED + TESTED, p))
    signal = z[:, 0] * z[:, 1] - z[:, 2] * z[:, 3] + effect * z[:, carriers].sum(axis=1)
    labels = (signal + 0.4 * rng.normal(size=len(z)) > 0).astype(int)
    sets = np.arange(p * 2 // 3 // SET_SIZE * SET_SIZE).reshape(-1, SET_SIZE).tolist()
    edges = SET_SIZE * rng.integers(p // SET_SIZE, size=(p, 1))
    edges = [*PLANTED, *(edges + rng.integers(SET_SIZE, size=(p, 2))).tolist()]
    genes = [f"g{gene}" for gene in range(p)]
    known = match_knowledge(genes, sets if with_sets else None, edges if with_network else None)
    return 7 + z / 2, labels, known


def measure(route, seed, methods):
    x, labels, known = cohort(route, seed)
    training = Training(x[:TRAINED], Design.of(labels[:TRAINED]), known.genes, known)
    for method in methods:
        model = method.fit(training)
        found = PLANTED.intersection(map(tuple, model.parts[0].scorer.terms.pairs.tolist()))
        yield roc_auc_score(labels[TRAINED:], model.scores(x[TRAINED:])[:, 1]), len(found) / 2


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=["lasso", "quire", "genome-wide"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--routes", nargs="+", choices=ROUTES, default=list(ROUTES))
    options = parser.parse_args()
    methods = [find_method(spec) for spec in options.methods]
    print("| route |", " | ".join(options.methods), "|")
    for route in options.routes:
        results = [list(measure(route, seed, methods)) for seed in range(options.seeds)]
        cells = (f"{auc:.2f} ({share:.0%})" for auc, share in np.mean(results, axis=0))
        print(f"| {route} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
