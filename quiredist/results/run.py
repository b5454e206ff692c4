"""A finished run: the results of its stages, and their answers in a few lines."""

from dataclasses import dataclass
from textwrap import TextWrapper, indent
from typing import Any

from quiredist.models.model_file import MODEL
from quiredist.results.answers import answers, nothing_found
from quiredist.results.evaluation import Evaluation
from quiredist.results.scan import PAIRS, ScanResult
from quiredist.results.stages import Study
from quiredist.runs.folder import REPORT, STAGES, SUMMARY, ResultFolder
from quiredist.workflows.fit import TERMS, FitResult
from quiredist.workflows.jobs.commands import COMMANDS
from quiredist.workflows.report import read_stages

COPIES = (PAIRS, "summary.tsv", "folds.tsv", "predictions.tsv", MODEL, TERMS)
FILES = (*COPIES, SUMMARY)


@dataclass(frozen=True, eq=False, repr=False)
class RunResult:
    scan: ScanResult
    evaluation: Evaluation
    fit: FitResult
    summary: str
    """The answers that open the report."""
    report: str
    """The path or URL of `report.html`."""

    def files(self) -> dict[str, Any]:
        of_stages = self.scan.files() | self.evaluation.files() | self.fit.files()
        return {name: of_stages[name] for name in COPIES} | {SUMMARY: self.summary + "\n"}

    def __repr__(self) -> str:
        return f"{self.summary}\n\nThe evidence is in {self.report}"


def load_run(folder: ResultFolder) -> RunResult:
    """From the stages' subfolders alone."""
    study, top = Study(**read_stages(folder)), folder.url.rstrip("/")
    scan, evaluation, fit = (COMMANDS[name].load(ResultFolder(f"{top}/{name}")) for name in STAGES)
    summary = _summary(study)
    if len(scan.genes) < len(fit.genes):
        summary += f"\nThe scan covered {len(scan.genes):,} of {len(fit.genes):,} genes."
    return RunResult(scan, evaluation, fit, summary, f"{top}/{REPORT}")


def _summary(study: Study) -> str:
    filled = TextWrapper(88, break_on_hyphens=False, break_long_words=False).fill
    parts = [
        f"{answer.question} {answer.verdict}\n{indent(filled(answer.detail), '  ')}"
        for answer in answers(study)
    ]
    ends = [nothing_found(study), study.design_text()]
    return "\n".join([*parts, *map(filled, filter(None, ends))])
