"""A whole study in one folder: scan, evaluation, final model, biology and report."""

import hashlib
import json
import logging
import os
from collections.abc import Iterable
from typing import Any

from quiredist.cohort.design.reading import DesignOptions
from quiredist.cohort.reading.read import read
from quiredist.engine.launch import open_runner
from quiredist.models.methods.catalogue import find_method
from quiredist.models.methods.tuning import Method
from quiredist.results.run import FILES, RunResult, load_run
from quiredist.runs.folder import REPORT, ResultFolder
from quiredist.runs.lease import holds_out, report
from quiredist.scores.catalogue import find_score
from quiredist.scores.pair_score import PairScore
from quiredist.workflows.evaluate.command import DEFAULT_METHODS, find_methods
from quiredist.workflows.fit import FitResult
from quiredist.workflows.jobs.commands import COMMANDS
from quiredist.workflows.report import refuse_foreign, write_report
from quiredist.workflows.run.biology import Known, biology_of, selected_genes
from quiredist.workflows.run.estimates import Size, check_scan_genes, describe_plan, genes_to_scan
from quiredist.workflows.run.stages import Stages, notes_once

log = logging.getLogger("quiredist")


@holds_out
def run(
    data: Any,
    label: Any,
    *,
    out: str | os.PathLike[str],
    samples: Any = None,
    positive: Any = None,
    groups: Any = None,
    network: Any = None,
    disease_genes: str | os.PathLike[str] | Iterable[object] | None = None,
    score: str | PairScore = "mic3d",
    top: int = 1000,
    scan_genes: int | str = "auto",
    permutations: int = 0,
    normalize: str | None = None,
    methods: str | Iterable[str] = DEFAULT_METHODS,
    method: str | None = None,
    repeats: int = 10,
    folds: int = 5,
    test: Any = None,
    resamples: int = 40,
    patients: Any = None,
    strata: Any = None,
    covariates: Any = None,
    pseudobulk: bool = False,
    layer: str | None = None,
    probes: Any = None,
    where: str | None = None,
    transform: str | None = None,
    top_variable: int | None = None,
    missing: str = "stop",
    overwrite: bool = False,
    seed: int = 0,
    device: str = "cpu",
    workers: int | None = None,
    client: Any = None,
    cluster: str | None = None,
    progress: bool = True,
) -> RunResult:
    """Scan all pairs, compare methods, fit a final model, and write `report.html` about them.

    Parameters
    ----------
    out, overwrite
        The result folder; and whether to replace another run's results.
    disease_genes
        A file with a gene on each line, or names. Pairs that hold one are marked.
    scan_genes
        How many of the most variable genes to scan; "all"; or "auto", for as many as a laptop
        scans in reasonable time. The models see all genes.
    methods, method
        The methods to compare; and that of the final model, by default the first of them. It is
        always evaluated too.
    score, top, permutations, normalize
        As for `scan`. They do not affect the models.
    repeats, folds, test, resamples, groups, network
        As for `evaluate` and `fit`. They do not affect the scan.

    The other parameters are those that `scan`, `evaluate` and `fit` share.
    """
    pair_score = find_score(score, device)
    compared, final = _choose_methods(methods, method)
    check_scan_genes(scan_genes)
    folder = ResultFolder(out)
    folder.check(FILES, overwrite)
    refuse_foreign(folder, [REPORT])

    with open_runner(workers, client, progress, cluster) as runner, notes_once():
        report("Reading the inputs")
        cohort = read(data, samples, label=label, layer=layer, probes=probes)
        known = Known.read(cohort["gene"].values.tolist(), groups, network, disease_genes)
        size = Size.of(
            cohort,
            label,
            positive,
            where,
            top_variable,
            DesignOptions(patients, strata, covariates, pseudobulk),
        )
        n_scanned = genes_to_scan(scan_genes, size, pair_score)

        shared = {"data": cohort, "label": label, "positive": positive, "where": where}
        shared |= {"transform": transform, "top_variable": top_variable, "missing": missing}
        shared |= {"seed": seed, "client": runner, "progress": progress}
        shared |= {"patients": patients, "strata": strata, "covariates": covariates}
        shared |= {"pseudobulk": pseudobulk}
        scan: dict[str, Any] = {"score": score, "top": top, "permutations": permutations}
        scan |= {"normalize": normalize, "device": device}
        scan |= {"top_variable": n_scanned} if n_scanned < size.genes else {}
        models = shared | {"groups": known.sets, "network": known.network}
        evaluate = {"methods": compared, "repeats": repeats, "folds": folds, "test": test}
        fit = {"method": final.name, "resamples": resamples}
        stages = Stages(
            folder,
            overwrite,
            scan=shared | scan,
            evaluate=models | evaluate | {"device": _device_for(compared, device)},
            fit=models | fit | {"device": _device_for([final], device)},
        )
        stages.rehearse()
        marked = hashlib.sha256(json.dumps(known.disease_genes).encode()).hexdigest()
        if not stages.begin([*FILES, *known.file_names()], {"disease_genes": marked}):
            if not folder.read_text(REPORT):
                write_report(out)
            return load_run(folder)
        if progress:
            plan = (size, n_scanned, pair_score, compared, final, runner.threads())
            log.warning(describe_plan(stages, *plan))  # Python shows warnings unasked
        stages.run()
        result = load_run(folder)

        def fitted(other: Method) -> FitResult:
            if other.name == final.name:
                return result.fit
            options = {"method": other.name, "device": _device_for([other], device)}
            return COMMANDS["fit"].workflow(**models | options, resamples=0)

        lists = selected_genes(compared, fitted) if known.sets else {}

    report("Writing the report")
    folder.finish(result.files() | biology_of(result, known, lists))
    write_report(out)
    return result


def _choose_methods(methods: Any, method: str | None) -> tuple[list[Method], Method]:
    compared = find_methods(methods, None)
    final = compared[0] if method is None else find_method(method)
    is_compared = any(each.name == final.name for each in compared)
    return compared if is_compared else [final, *compared], final


def _device_for(methods: list[Method], device: str) -> str:
    return device if any(method.scans for method in methods) else "cpu"
