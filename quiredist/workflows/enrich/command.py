"""Test a gene list, or the genes of a finished result, for over-representation in gene sets."""

import hashlib
import os
import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from quiredist.errors import InputError
from quiredist.io.formats.gene_list import gene_list
from quiredist.io.names import as_text
from quiredist.knowledge.enrichment import describe_enrichment
from quiredist.results.biology import BIOLOGY_FILES, ENRICHMENT, biology_files
from quiredist.results.scan import ScanResult
from quiredist.runs.folder import SUMMARY, ResultFolder
from quiredist.runs.lease import hold
from quiredist.runs.tables import TableFile, tsv_text
from quiredist.workflows.enrich.inputs import Selected, is_folder, measured_genes, read_selected


def enrich(
    genes: Any,
    groups: Any,
    *,
    background: Any = None,
    samples: Any = None,
    probes: Any = None,
    network: Any = None,
    disease_genes: Any = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """One row for each list and each set that shares a gene with it, smallest p first.

    Parameters
    ----------
    genes
        Names, a file of names, a mapping from list names to either, the result of `scan`, or
        the folder of a `run`, `scan` or `fit`.
    groups
        Gene sets: files, a mapping or lists of genes.
    background
        The genes that could have been chosen: names, a file of names, a matrix or a result folder.
        A result brings its own.
    samples, probes
        For a matrix as background, as for `read`.
    network, disease_genes
        Mark a scan's pairs that are edges, or hold one of these genes, in the folder `out`.
    out, overwrite
        A result folder, or a .tsv or .csv file for this table; whether to replace other results.
    """
    if groups is None:
        raise InputError("There are no gene sets to test. Give some with --groups.")
    target = None if out is None else _target(os.fspath(out), overwrite)
    selected = _selected(genes)
    is_marking = network is not None or disease_genes is not None
    if is_marking and (selected.pairs is None or not isinstance(target, ResultFolder)):
        raise InputError(
            "--network and --disease-genes mark the pairs of a scan. Give a scan's results and a "
            "folder for --out, or leave them out."
        )
    if background is not None:
        sought = [gene for each in selected.lists.values() for gene in each]
        selected.measured = measured_genes(background, sought, samples, probes)
        selected.origin |= {"scanned": None, "modelled": None}
    elif samples is not None or probes is not None or not selected.measured:
        raise InputError(
            "Give --background: all the genes that were measured and passed any filter, as a list, "
            "a table or a store. Against the whole genome, any list from one tissue or assay "
            "looks enriched."
        )
    listed = None if disease_genes is None else gene_list(disease_genes)
    files = biology_files(
        selected.lists,
        selected.pairs,
        selected.measured,
        groups,
        network,
        listed,
        **selected.origin,
    )
    table = pd.DataFrame(files[ENRICHMENT])
    if isinstance(target, ResultFolder):
        _write_folder(target, files | {SUMMARY: describe_enrichment(table)}, overwrite)
    elif target:
        target.write(table)
    return table


def _selected(genes: Any) -> Selected:
    if isinstance(genes, ScanResult):
        return Selected.of_scan(genes)
    if is_folder(genes):
        return read_selected(genes)
    named = genes if isinstance(genes, Mapping) else {"genes": genes}
    return Selected({as_text(name): gene_list(each) for name, each in named.items()})


def _target(out: str, overwrite: bool) -> ResultFolder | TableFile:
    if re.search(r"(?i)\.(tsv|csv|txt)(\.gz)?$", out):
        return TableFile(out, overwrite, "enrichment results", ("list", "set", "description"))
    folder = ResultFolder(out)
    if (run := folder.run()) and run["command"] != "enrich":
        raise InputError(
            f"{out} holds the results of `quiredist {run['command']}`, which enrich will not "
            "replace. Give --out a folder of its own."
        )
    folder.check((*BIOLOGY_FILES, SUMMARY), overwrite)
    return folder


def _write_folder(folder: ResultFolder, files: dict[str, Any], overwrite: bool) -> None:
    # Computing is as quick as hashing the inputs, so runs are told apart by what they give.
    texts = (each if isinstance(each, str) else tsv_text(each) for each in files.values())
    digest = hashlib.sha256("".join(texts).encode()).hexdigest()
    parameters = {"test": "hypergeometric", "correction": "Benjamini–Hochberg"}
    identity = {"command": "enrich", "parameters": parameters, "inputs": {"results": digest}}
    with hold(folder.url):
        if folder.begin(identity, list(files), overwrite):
            folder.finish(files)
