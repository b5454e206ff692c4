"""Time `fit` and `evaluate` of each method, through Python and through the command line.

QUIREDIST_DATA=FOLDER python scripts/benchmarks/models.py [CASE ...] [--methods A,B] [--workers N]
python scripts/benchmarks/models.py --first-fit [--methods A,B]

A fit includes its 40 resamples, and an evaluation is 1 × 5 folds. Cells are wall (CPU) seconds.
Python gets the cohort in memory. Commands start a process and read a text file.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import quiredist as qd
from quiredist.cohort.simulate import simulate
from quiredist.models.methods.catalogue import METHODS

SLOWER = "ogl,svm,mic-svc,mrmr-svc,rfe-svc"
ALL_GENES = f"quire,lasso,ridge,{SLOWER}"
ALL_PAIRS = "genome-wide,tsg-svc,synergy-svc,quire+synergy"
LOGISTIC = "quire:logistic,lasso:logistic,ogl:logistic"
BILD, SCANB = ("breast_bild_gse3143", "death"), ("breast_scanb_gse96058", "death")


@dataclass(frozen=True)
class Case:
    source: tuple  # a cohort's folder and label, or the samples and genes to simulate
    methods: str
    sets: str = "go_cc.gmt"
    centred: bool = False
    top_variable: int | None = None

    @property
    def is_real(self):
        return isinstance(self.source[0], str)


CASES = {
    "small": Case((60, 500), ",".join(METHODS)),
    "real": Case(BILD, ALL_GENES),
    "large": Case((600, 23_000), "quire,lasso,ridge"),
    "logistic": Case(BILD, LOGISTIC),
    "centred": Case(BILD, "quire", centred=True),
    "samples": Case((2_000, 2_000), "quire,lasso,ridge"),
    "sets": Case(BILD, "quire,ogl", sets="go_bp.gmt.gz"),
    "top-variable": Case(BILD, "quire,lasso", top_variable=1_000),
}
ON_REQUEST = {
    "scanb": Case(SCANB, f"{ALL_GENES},{LOGISTIC}"),
    "pairs": Case(BILD, ALL_PAIRS, top_variable=1_000),
    "large-others": Case((600, 23_000), f"{SLOWER},{LOGISTIC}"),
    "samples-others": Case((2_000, 2_000), f"{SLOWER},{LOGISTIC}"),
}


def inputs(case, folder):
    """The cohort, and the arguments that Python and the command line share."""
    if case.is_real:
        data, (name, label) = Path(os.environ["QUIREDIST_DATA"]), case.source
        place = data / "cohorts" / name
        cohort = qd.read(place / "expression.tsv.gz", samples=place / "samples.tsv").load()
        groups, network = data / "groups" / case.sets, data / "networks" / "biogrid.tsv.gz"
    else:
        cohort, label = simulate(*case.source, n_differential=50, effect=0.25, seed=8)[0], "class"
        groups, network = simulated_knowledge(cohort["gene"].values, folder)
    if case.centred:
        cohort["expression"] -= cohort["expression"].mean("sample")
    options = {"label": label, "groups": groups, "network": network}
    return cohort, options | ({"top_variable": case.top_variable} if case.top_variable else {})


def simulated_knowledge(genes, folder):
    """A set for every ten genes, of 5 to 500 genes each, and five edges for every gene."""
    rng = np.random.default_rng(8)
    sizes = np.clip(rng.lognormal(3.2, 1.1, len(genes) // 10), 5, 500).astype(int)
    lines = ("\t".join([f"set{i}", "", *rng.choice(genes, size)]) for i, size in enumerate(sizes))
    (folder / "sets.gmt").write_text("\n".join(lines))
    edges = pd.DataFrame(rng.choice(genes, (5 * len(genes), 2)), columns=["gene_a", "gene_b"])
    edges.to_csv(folder / "edges.tsv", sep="\t", index=False)
    return folder / "sets.gmt", folder / "edges.tsv"


def as_files(cohort, options, folder):
    """The same input as a command's arguments."""
    values = cohort["expression"].to_pandas().T
    values.to_csv(folder / "expression.tsv", sep="\t", float_format="%.6g")
    cohort[options["label"]].to_pandas().to_csv(folder / "samples.tsv", sep="\t")
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    return [folder / "expression.tsv", f"--samples={folder / 'samples.tsv'}", *flags]


def command(*words, **environment):
    with tempfile.TemporaryDirectory() as out:
        program = [Path(sys.executable).with_name("quiredist"), *words, f"--out={out}/result"]
        done = subprocess.run(program, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        sys.exit(done.stderr)


def seconds(function):
    def clocks():
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu = time.process_time() + children.ru_utime + children.ru_stime
        return np.array([time.perf_counter(), cpu])

    start = clocks()
    function()
    return "{:.2f} ({:.2f})".format(*(clocks() - start))


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def header(*cells):
    row(*cells)
    row(*["---"] * len(cells))


def run_case(name, case, methods, arguments, folder):
    cohort, options = inputs(case, folder)
    options["workers"] = arguments.workers
    files = as_files(cohort, options, folder) if arguments.commands != "none" else []
    print(f"\n{name}: {cohort.sizes['sample']:,} samples, {cohort.sizes['gene']:,} genes\n")
    header("method", "`qd.fit`", "`qd.evaluate`", "`quiredist fit`", "`quiredist evaluate`")
    for method in methods:
        calls = [
            partial(qd.fit, cohort, method=method, progress=False, **options),
            partial(qd.evaluate, cohort, methods=[method], repeats=1, progress=False, **options),
        ]
        if files and (arguments.commands == "all" or method == methods[0]):
            calls.append(partial(command, "fit", *files, f"--method={method}"))
            calls.append(partial(command, "evaluate", *files, f"--methods={method}", "--repeats=1"))
        row(f"`{method}`", *map(seconds, calls))


def warm_up(methods, folder):
    """Compile or load the kernels, those for many samples too."""
    for shape, chosen in (((60, 100), methods), ((500, 500), ["ogl"])):
        cohort, options = inputs(Case(shape, ""), folder)
        for method in chosen:
            qd.fit(cohort, method=method, resamples=0, progress=False, **options)


def first_fits(methods, arguments, folder):
    cohort, options = inputs(CASES["small"], folder)
    files = as_files(cohort, options | {"workers": arguments.workers}, folder)
    header("method", "first `quiredist fit`", "second")
    for method in methods:
        with tempfile.TemporaryDirectory() as cache:
            fit = partial(command, "fit", *files, f"--method={method}", NUMBA_CACHE_DIR=cache)
            row(f"`{method}`", seconds(fit), seconds(fit))


def main():
    cases = CASES | ON_REQUEST
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(cases))
    parser.add_argument("--methods", help="in place of each case's own")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument(
        "--commands",
        choices=["first", "all", "none"],
        default="first",
        help="which methods of a case also go through the command line",
    )
    parser.add_argument("--first-fit", action="store_true", help="with no kernel compiled yet")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(cases):
        parser.error(f"no case {', '.join(sorted(unknown))}")

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        if arguments.first_fit:
            methods = arguments.methods or f"{','.join(METHODS)},{LOGISTIC}"
            return first_fits(methods.split(","), arguments, folder)
        plan = {
            name: (arguments.methods or cases[name].methods).split(",") for name in arguments.cases
        }
        warm_up({method for methods in plan.values() for method in methods}, folder)
        for name, methods in plan.items():
            if cases[name].is_real and "QUIREDIST_DATA" not in os.environ:
                print(f"\n{name}: skipped, since QUIREDIST_DATA is not set")
            else:
                run_case(name, cases[name], methods, arguments, folder)


if __name__ == "__main__":
    main()
