"""Test AUC of `quire+synergy` and others on simulated cohorts, with and without an XOR pair."""

import argparse

import numpy as np
from sklearn.metrics import roc_auc_score

from quiredist.cohort.design import Design
from quiredist.cohort.simulate import simulate
from quiredist.engine.launch import open_runner
from quiredist.knowledge.matching import match_knowledge
from quiredist.models.methods.catalogue import find_method
from quiredist.models.training import Training

METHODS = ("lasso", "quire", "auto", "quire+synergy")
TRAINED, TESTED, SET_SIZE = 200, 1000, 20
CASES = {  # genes, planted pairs, shifted genes
    "xor": (1000, ["xor"], 0),
    "main": (500, [], 10),
    "both": (500, ["xor"], 10),
}


def aucs(case, seed, runner):
    n_genes, patterns, n_shifted = CASES[case]
    cohort, pairs, _ = simulate(
        TRAINED + TESTED,
        n_genes,
        patterns=patterns,
        n_differential=n_shifted,
        effect=0.7,
        seed=seed,
    )
    rng, genes = np.random.default_rng(seed), cohort["gene"].values
    order = rng.permutation(TRAINED + TESTED)
    x = cohort["expression"].values.astype(float)[order]
    y = (cohort["class"].values == "case").astype(int)[order]
    unpaired = [gene for gene in genes if not any(gene in pair[:2] for pair in pairs)]
    sets = [unpaired[at : at + SET_SIZE] for at in range(0, len(unpaired), SET_SIZE)]
    knowledge = match_knowledge(genes, sets, None)
    training = Training(x[:TRAINED], Design.of(y[:TRAINED]), genes, knowledge, runner=runner)
    models = [find_method(name).fit(training) for name in METHODS]
    return [roc_auc_score(y[TRAINED:], model.scores(x[TRAINED:])[:, 1]) for model in models]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--cohorts", type=int, default=3)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    print("case", *METHODS, sep="\t")
    with open_runner(options.workers) as runner:
        for case in options.cases:
            means = np.mean([aucs(case, seed, runner) for seed in range(options.cohorts)], axis=0)
            print(case, *(f"{mean:.3f}" for mean in means), sep="\t", flush=True)


if __name__ == "__main__":
    main()
