"""The workflows that can run as jobs, and how their results are read back from a folder."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import pandas as pd

from quiredist.errors import check_choice
from quiredist.runs.folder import SUMMARY, ResultFolder, by_stem


@dataclass(frozen=True)
class Command:
    """The workflow is the function `name` in the module `quiredist.workflows.name`."""

    name: str
    load: Callable[[ResultFolder], Any]

    @property
    def workflow(self) -> Callable[..., Any]:
        return getattr(import_module("quiredist"), self.name)


def _load_scan(folder: ResultFolder) -> Any:
    from quiredist.results import scan

    tables = folder.read_tables()
    return scan.ScanResult(
        tables[scan.PAIRS],
        folder.read_json(scan.COUNTS),
        tables[scan.HISTOGRAMS],
        tables.get(scan.PERMUTATIONS, pd.DataFrame({"best_score": []}, dtype=float)),
        tables.get(scan.PAIR_VALUES, pd.DataFrame()),
        tables.get(scan.GENES, pd.DataFrame()),
    )


def _load_fit(folder: ResultFolder) -> Any:
    from quiredist.models.model_file import read_model
    from quiredist.results.scan import GENES
    from quiredist.workflows.fit import GROUPS, TERMS, FitResult

    tables = folder.read_tables()
    terms, groups = tables.pop(TERMS), tables.pop(GROUPS)
    genes = tables.pop(GENES, pd.DataFrame())
    summary = folder.read_text(SUMMARY).removesuffix("\n")
    return FitResult(read_model(folder.url), terms, groups, summary, by_stem(tables), genes)


def _load_evaluation(folder: ResultFolder) -> Any:
    from quiredist.results.evaluation import COUNTS, TABLES, Evaluation

    tables = by_stem(folder.read_tables())
    main = {name: tables.pop(name) for name in TABLES}
    return Evaluation(**main, counts=folder.read_json(COUNTS), selection=tables)


def _load_run(folder: ResultFolder) -> Any:
    from quiredist.results.run import load_run

    return load_run(folder)


COMMANDS = {
    command.name: command
    for command in (
        Command("scan", _load_scan),
        Command("fit", _load_fit),
        Command("evaluate", _load_evaluation),
        Command("run", _load_run),
    )
}


def find_command(command: Any) -> Command:
    """By its name, or by the workflow itself."""
    known = COMMANDS.get(getattr(command, "__name__", ""))
    if known and known.workflow is command:
        return known
    check_choice("A job", command, tuple(COMMANDS))
    return COMMANDS[command]
