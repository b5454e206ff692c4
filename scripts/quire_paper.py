"""The QUIRE paper's Figure 2 and Tables 1 to 4, for any cohort.

Each task gets a result folder of `quiredist evaluate`, and all its methods share the same folds.
"""

import argparse
import logging
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import quiredist as qd
from quiredist.cli.knowledge import named_groups
from quiredist.io.names import column_key
from quiredist.runs.tables import tsv_text

PARTS = {
    "figure2": ("Methods", ["quire", "ogl", "lasso", "svm", "ridge"]),
    "table1": ("Number of genes, m", ["quire:m=100", "quire", "quire:m=300", "quire:m=400"]),
    "table2": ("Logistic against squared loss", ["quire:logistic", "quire"]),
    "table3": ("g(x)·g(y) against g(x·y)", ["quire:centred", "quire:raw"]),
    "table4": ("Genes, genes and edges, QUIRE", ["quire:genes-only", "quire:genes-edges", "quire"]),
    "sets": ("Collections of gene sets", ["quire"]),
}


def parse_arguments(arguments):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--samples")
    parser.add_argument(
        "--task",
        action="append",
        required=True,
        metavar="LABEL[=POSITIVE]",
        help="such as death or stage=3,4; repeat it for several",
    )
    parser.add_argument(
        "--groups",
        action="append",
        metavar="[NAME=]GMT",
        help="the first is used throughout; the others only in the table of collections",
    )
    parser.add_argument("--network")
    parser.add_argument("--test", metavar="CONDITION")
    parser.add_argument("--patients", metavar="COLUMN")
    parser.add_argument("--missing", default="stop")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--scheduler", dest="client")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--overwrite", action="store_true")
    return parser.parse_args(arguments)


def plan(wanted, collections, has_network):
    """The methods of each part that these inputs allow."""
    parts = {part: PARTS[part][1] for part in wanted}
    if "sets" in parts:
        parts["sets"] = ["quire", *(f"quire:sets={name}" for name in collections[1:])]
    if "table4" in parts and not has_network:
        parts["table4"] = [method for method in parts["table4"] if "edges" not in method]
    return {part: methods for part, methods in parts.items() if len(methods) > 1}


def markdown(summaries, methods):
    lines = [f"| task | {' | '.join(methods)} |", "| --- " * (len(methods) + 1) + "|"]
    for task, summary in summaries.items():
        rows = summary.loc[methods].itertuples()
        cells = [f"{row.auc:.3f} ({row.auc_low:.2f}–{row.auc_high:.2f})" for row in rows]
        lines.append(f"| {task} | {' | '.join(cells)} |")
    return "\n".join(lines)


def draw(summaries, methods, path):
    figure = Figure(figsize=(3 + 1.8 * len(summaries), 4), layout="constrained")
    axes, width = figure.subplots(), 0.8 / len(methods)
    places = np.arange(len(summaries))
    for k, method in enumerate(methods):
        rows = pd.DataFrame([summary.loc[method] for summary in summaries.values()])
        reach = np.diff(rows[["auc_low", "auc", "auc_high"]].to_numpy()).T
        axes.bar(
            places + (k + 0.5) * width - 0.4, list(rows["auc"]), width, yerr=reach, label=method
        )
    axes.axhline(0.5, color="black", linestyle=":", label="chance")
    axes.set_xticks(places, list(summaries), parse_math=False)
    axes.set(ylim=(0, 1), ylabel="AUC on held-out samples, with 95% interval")
    figure.legend(loc="outside right upper")
    figure.savefig(path, dpi=200)


def main(arguments=None):
    given = parse_arguments(arguments)
    report, picture, table = (given.out / name for name in ("tables.md", "figure2.png", "auc.tsv"))
    if not given.overwrite and any(path.exists() for path in (report, picture, table)):
        raise qd.InputError(f"{given.out} holds results. Choose another --out, or --overwrite.")
    groups = named_groups(given.groups)
    collections = list(groups or ())
    parts = plan(given.parts, collections, given.network is not None)
    shared = ["network", "test", "patients", "missing", "repeats", "folds", "seed", "workers"]
    cohort, summaries, texts = qd.read(given.data, given.samples), {}, []
    for task in given.task:
        label, _, positive = task.partition("=")
        result = qd.evaluate(
            cohort,
            label,
            positive=positive or None,
            groups=groups,
            methods=dict.fromkeys(method for methods in parts.values() for method in methods),
            options={"sets": collections[0]} if collections else None,
            out=given.out / column_key(task),
            **{name: getattr(given, name) for name in [*shared, "client", "overwrite"]},
        )
        summaries[task] = result.summary.set_index("method")
        texts.append(f"## {task}\n\n```\n{result.text}```")

    sections = [
        f"## {part}: {PARTS[part][0]}\n\n{markdown(summaries, methods)}"
        for part, methods in parts.items()
    ]
    heading = "Mean AUC on held-out samples, with 95% intervals. `quire` has m = 200."
    report.write_text("\n\n".join([heading, *sections, *texts]) + "\n", encoding="utf-8")
    table.write_text(tsv_text(pd.concat(summaries, names=["task"]).reset_index()), encoding="utf-8")
    if "figure2" in parts:
        draw(summaries, parts["figure2"], picture)
    print("\n\n".join([heading, *sections]))


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("quiredist").setLevel(logging.INFO)
    try:
        main()
    except qd.InputError as error:
        sys.exit(f"Error: {error}")
