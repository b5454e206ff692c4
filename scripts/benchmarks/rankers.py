"""CPU seconds of each ranker and support vector method on one core.

python scripts/benchmarks/rankers.py [DATA --samples SHEET --label COLUMN]
"""

import argparse
import time

import numpy as np

import quiredist as qd
from quiredist.cohort.design import Design
from quiredist.cohort.simulate import simulate
from quiredist.engine.launch import open_runner
from quiredist.knowledge.matching import match_knowledge
from quiredist.models.methods.catalogue import find_method
from quiredist.models.methods.forward_selection import FOLDS
from quiredist.models.methods.rankers import ranking
from quiredist.models.training import Training


def seconds(function, *args):
    start = time.process_time()
    function(*args)
    return time.process_time() - start


def scikit_learn_curve(z, y):
    from sklearn.model_selection import cross_val_score
    from sklearn.svm import SVC

    for w in range(1, z.shape[1] + 1):
        cross_val_score(SVC(gamma="auto"), z[:, :w], y, cv=FOLDS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?")
    parser.add_argument("--samples")
    parser.add_argument("--label", default="class")
    parser.add_argument("--shape", type=int, nargs=2, default=(100, 20_000), help="without DATA")
    parser.add_argument("--rankers", default="mic,mrmr,rfe,tsg")
    parser.add_argument("--reference", action="store_true", help="also time scikit-learn's curve")
    args = parser.parse_args()
    if args.data:
        cohort = qd.read(args.data, samples=args.samples)
    else:
        cohort = simulate(*args.shape, n_differential=20, effect=0.5).cohort
    x, genes = cohort["expression"].values, cohort["gene"].values
    y = np.unique(cohort[args.label].values, return_inverse=True)[1]

    with open_runner(1) as runner:

        def training(p):
            knowledge = match_knowledge(genes[:p], None, None)
            return Training(x[:, :p], Design.of(y), genes[:p], knowledge, runner=runner)

        print(f"{x.shape[0]} samples, {x.shape[1]} genes\nranker\tranking\tcurve\twhole fit")
        for ranker in args.rankers.split(","):
            method, whole = find_method(f"{ranker}-svc"), training(None)
            method.curve(training(4), 1, ranker)  # compiles
            steps = [seconds(ranking, whole, ranker, 200), seconds(method.curve, whole, 1, ranker)]
            steps.append(sum(steps) + seconds(method.fit, whole))
            print(ranker, *(f"{step:.2f}" for step in steps), sep="\t", flush=True)
        if args.reference:
            z = whole.preparation.standardise(whole.x, ranking(whole, ranker, 200).genes)
            print(f"cross_val_score\t\t{seconds(scikit_learn_curve, z, y):.2f}")


if __name__ == "__main__":
    main()
