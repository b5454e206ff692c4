"""The report of a result folder, made from that folder alone."""

import json
import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pandas as pd

from quiredist.errors import InputError
from quiredist.models.model_file import MODEL
from quiredist.report.page.html import report_files
from quiredist.report.page.tables import MAX_PAIRS
from quiredist.results import biology
from quiredist.results.evaluation import against_chance, on_interactions, what_was_done
from quiredist.results.scan import (
    COUNTS,
    HISTOGRAMS,
    PAIR_VALUES,
    PAIRS,
    what_stands_out,
    what_was_scanned,
)
from quiredist.results.stages import Stage, Study
from quiredist.runs.folder import (
    REPORT,
    REPORT_RECORD,
    RUN,
    STAGES,
    SUMMARY,
    ResultFolder,
    by_stem,
)


def write_report(folder: str | os.PathLike[str]) -> str:
    """Write `report.html` and `figures/*.svg` into a result folder, and return the page's path.

    The folder is that of a finished `run`, `scan`, `evaluate` or `fit`, at any fsspec URL.
    """
    results = ResultFolder(folder)
    files = report_files(read_study(results))
    refuse_foreign(results, files)
    results.remove_report()
    results.write(REPORT_RECORD, json.dumps(list(files)) + "\n")
    for name, text in files.items():
        results.write(name, text)
    return _inside(results, REPORT)


def refuse_foreign(results: ResultFolder, names: Iterable[str]) -> None:
    for name in sorted(set(names) - set(results.report_files())):
        if results.read_text(name):
            raise InputError(
                f"{results.url} holds {name}, which quiredist did not write and will not "
                "replace. Move or rename it."
            )


def read_study(folder: ResultFolder) -> Study:
    run = folder.run()
    if run is None or run["command"] not in ("run", *STAGES):
        raise InputError(
            f"{folder.url} holds no {RUN} of run, scan, evaluate or fit. Give the folder that "
            "was --out of one of these commands."
        )
    if not folder.is_complete():
        raise InputError(
            f"The {run['command']} in {folder.url} is not finished. Wait for it, or run the same "
            "command again to carry on."
        )
    if run["command"] != "run":
        study = Study(**{run["command"]: _read_stage(folder, "")}, biology={})
        return replace(study, biology=_lone_network(study.scan)) if study.scan else study
    stages = read_stages(folder)
    tables = folder.read_tables([biology.ENRICHMENT, biology.MODULES, biology.EDGES])
    if "scan" in stages:
        tables |= folder.read_tables([biology.MARKS], len(stages["scan"].tables["pairs"]))
    return Study(**stages, biology=by_stem(tables))


def read_stages(folder: ResultFolder) -> dict[str, Any]:
    """The stages in the subfolders of a `run`, by name."""
    parts = {name: ResultFolder(_inside(folder, name)) for name in STAGES}
    stages = {name: _read_stage(part, f"{name}/") for name, part in parts.items() if part.run()}
    if not stages:
        raise InputError(f"{folder.url} has lost its stages' folders. Run the same command again.")
    return stages


def _inside(folder: ResultFolder, name: str) -> str:
    return f"{folder.url.rstrip('/')}/{name}"


def _read_stage(folder: ResultFolder, path: str) -> Stage:
    run = folder.run()
    if run is None or not folder.is_complete():
        raise InputError(f"{folder.url} is not finished. Run the same command again.")
    name = MODEL if run["command"] == "fit" else COUNTS
    if (counts := folder.read_json(name)) is None:
        raise InputError(f"{folder.url}: {name} is missing or damaged. Run again with --overwrite.")
    if run["command"] == "fit":
        cohort = folder.read_text(SUMMARY).partition("\n")[0]
        return Stage(run, counts, by_stem(folder.read_tables()), {"cohort": cohort}, path)
    words: dict[str, Iterable[str]]
    if run["command"] == "scan":
        tables = folder.read_tables([HISTOGRAMS, PAIR_VALUES])
        # However many other pairs rank above them, these rows hold the findings that are shown.
        others = counts["significant"] - counts["unexamined"] - counts["findings"]
        tables |= folder.read_tables([PAIRS], MAX_PAIRS + others)
        words = {"cohort": what_was_scanned(counts), "verdict": what_stands_out(counts)}
    else:
        tables = folder.read_tables()
        *chance, baseline = against_chance(tables["summary.tsv"], counts)
        words = {
            "cohort": what_was_done(counts),
            "chance": chance,
            "baseline": [baseline],
            "interactions": on_interactions(counts["interactions"]),
        }
    joined = {topic: " ".join(filter(None, sentences)) for topic, sentences in words.items()}
    return Stage(run, counts, by_stem(tables), joined, path)


def _lone_network(scan: Stage) -> dict[str, pd.DataFrame]:
    """A scan writes no network of its own."""
    pairs = scan.tables["pairs"]
    files = biology.biology_files({}, pairs, pd.unique(pairs[["gene_a", "gene_b"]].stack()))
    return by_stem({name: files[name] for name in (biology.EDGES, biology.MODULES)})
