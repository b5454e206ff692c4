"""Gene lists, backgrounds and finished results, in the forms that users give them."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from quiredist.cohort.reading.read import read
from quiredist.errors import InputError
from quiredist.io.columns import head_lines, is_comment
from quiredist.io.headings import describes_genes, names_rows
from quiredist.io.names import as_text
from quiredist.io.text import locate
from quiredist.knowledge.matching import match_knowledge
from quiredist.pairs.gene_values import read_gene_list
from quiredist.results.biology import candidates
from quiredist.results.scan import COUNTS, GENES, PAIRS
from quiredist.runs.folder import STAGES, ResultFolder

STRONGEST = 100  # genes that stand for a model which keeps most genes
_TITLE_LINES = 5
_SECOND_CELL = re.compile(r'[^\t;,\s"]["\s]*([\t;,][\t;,\s"]*[^\t;,\s"]| -?\d)')


@dataclass
class Selected:
    """Lists of genes or pairs to test, and what `biology_files` must know of their origin."""

    lists: dict[str, list[str]] = field(default_factory=dict)
    pairs: pd.DataFrame | None = None
    measured: list[str] = field(default_factory=list)
    origin: dict[str, Any] = field(default_factory=lambda: {"had_knowledge": False})


def is_folder(given: Any) -> bool:
    if not isinstance(given, str | os.PathLike):
        return False
    files, path = locate(os.fspath(given))
    return bool(files.isdir(path))


def gene_list(given: Any) -> list[str]:
    """From a file, which may have a heading, or from names."""
    if isinstance(given, str | os.PathLike):
        names = _below_heading(read_gene_list(os.fspath(given)))
        if not names:
            raise InputError(f"{os.fspath(given)} holds no gene. Write one name on each line.")
        return names
    if isinstance(given, pd.DataFrame) and given.shape[1] == 1:
        given = given.iloc[:, 0]
    if not isinstance(given, Iterable) or getattr(given, "ndim", 1) != 1:
        raise InputError(f"Give genes as a file or a list of names, not as {type(given).__name__}.")
    return [as_text(name) for name in given]


def _below_heading(names: list[str]) -> list[str]:
    """In a background, a heading or a title above it would count as a measured gene."""
    for line, name in enumerate(names[:_TITLE_LINES], 1):
        signs = (describes_genes(name), names_rows(name))
        if all(signs) or (line == 1 and (any(signs) or name == "x")):  # R heads a vector with x
            return names[line:]
    return names


def measured_genes(given: Any, sought: list[str], samples: Any, probes: Any) -> list[str]:
    """From a list, a matrix or a result folder. `sought` tells a table's genes from its samples."""
    if is_folder(given) and ResultFolder(given).run():
        found = read_selected(given)
        return found.origin.get("modelled") or found.origin.get("scanned") or []
    if not _is_list(given):
        return read(given, samples, probes=probes, genes=sought)["gene"].values.tolist()
    if samples is not None or probes is not None:
        raise InputError("--samples and --probes need a matrix as --background, not a list.")
    return gene_list(given)


def _is_list(given: Any) -> bool:
    if not isinstance(given, str | os.PathLike):
        is_column = isinstance(given, pd.DataFrame) and given.shape[1] == 1
        return is_column or not (
            hasattr(given, "data_vars") or len(getattr(given, "shape", ())) > 1
        )
    try:
        lines = [line for _, line in head_lines(os.fspath(given)) if not is_comment(line)]
    except InputError:  # no text file, which `read` will open or explain
        return False
    return len(lines) < 2 or not any(map(_SECOND_CELL.search, lines))


def read_selected(url: str | os.PathLike[str]) -> Selected:
    """What the scan and the fit in a result folder selected."""
    top = ResultFolder(url)
    if (run := top.run()) is None:
        raise InputError(f"{top.url} is no result folder. Give one, or a file that lists genes.")
    stages = {run["command"]: top}
    if run["command"] == "run":
        stages = {name: ResultFolder(top.address(name)) for name in STAGES}
    stages = {name: folder for name, folder in stages.items() if folder.is_complete()}
    if not stages.keys() & {"scan", "fit"}:
        raise InputError(
            f"{top.url} holds no finished scan or fit, and so no selected genes. "
            "Give the folder of a finished `quiredist run`, `scan` or `fit`."
        )
    found = Selected()
    if scan := stages.get("scan"):
        tables, counts = scan.read_tables(), scan.read_json(COUNTS)
        found.pairs, found.measured = tables[PAIRS], _measured(tables)
        found.origin["scanned"] = candidates(tables[GENES]) if found.measured else None
        found.origin["preselected"] = counts["chosen_genes"] < counts["genes"]
    if fit := stages.get("fit"):
        tables, run = fit.read_tables(), fit.run() or {}
        found.measured = _measured(tables)
        method = run["parameters"]["method"]["name"]
        modelled = candidates(tables[GENES]) if found.measured else []
        if (kept := run["parameters"]["top_variable"]) and len(modelled) > kept:
            # 0.2.0 did not mark them, but a run's scan kept the same ones.
            scanned = found.origin.get("scanned") or []
            modelled = scanned if len(scanned) == kept else []
            found.measured = found.measured if modelled else []
        found.origin["modelled"] = modelled or None
        found.lists[method] = model_genes(tables["terms.tsv"], len(modelled))
        found.origin["had_knowledge"] = run["inputs"]["knowledge"] != match_knowledge([]).sha256()
    if evaluation := stages.get("evaluate"):
        tried = set(evaluation.read_tables()["summary.tsv"]["method"])
        found.origin["at_chance"] = sorted(tried - {*evaluation.read_json(COUNTS)["above_chance"]})
    return found


def model_genes(terms: pd.DataFrame, n_measured: int) -> list[str]:
    """The genes of a model's terms. Ridge selects nothing, so its strongest genes stand for it."""
    by_weight = terms.sort_values("weight", key=abs, ascending=False, kind="stable")
    genes = [gene for gene in pd.unique(by_weight[["gene_a", "gene_b"]].to_numpy().ravel()) if gene]
    return genes[:STRONGEST] if 2 * len(genes) > n_measured > 0 else genes


def _measured(tables: dict[str, pd.DataFrame]) -> list[str]:
    return tables[GENES]["gene"].tolist() if GENES in tables else []
