"""What a run will do, and roughly how long that takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb, isqrt
from typing import Any, Self

import xarray as xr

from quiredist.cohort.design.reading import DesignOptions, read_design
from quiredist.cohort.labels import labelled
from quiredist.cohort.preparation.fitted import Steps
from quiredist.engine.progress import duration
from quiredist.errors import InputError
from quiredist.models.methods.tuning import Method
from quiredist.runs.folder import STAGES
from quiredist.scores.null import null_scores
from quiredist.scores.pair_score import PairScore
from quiredist.workflows.run.stages import Stages

# By the score's own formula and not by a clock, so that the machine cannot change the result.
SCAN_CORE_SECONDS = 4 * 3600
_FEWEST_SCANNED = 1000

# CPU seconds of one tuned fit on the Bild cohort, the reference size: a part that grows with the
# samples alone, one that grows with samples × genes, and one with samples × genes².
_REFERENCE_SAMPLES, _REFERENCE_GENES = 158, 8659
_FIT_SECONDS = {
    "lasso": (0.05, 0.25, 0),
    "ridge": (0.02, 0.08, 0),
    "ogl": (0.05, 0.15, 0),
    "svm": (0.05, 0.25, 0),
    "genome-wide": (0.5, 0, 20),
}
_OTHER_FIT_SECONDS = (0.7, 0.2, 0)
_REFIT_SHARE = 0.1  # of a tuned fit: half the samples, and one setting


@dataclass(frozen=True)
class Size:
    samples: int
    classes: int
    genes: int

    @classmethod
    def of(
        cls,
        cohort: xr.Dataset,
        label: Any,
        positive: Any,
        where: str | None,
        kept: int | None,
        design: DesignOptions,
    ) -> Self:
        known, n_genes = labelled(cohort, label, positive, where), cohort.sizes["gene"]
        known = read_design(known, design).labelled
        kept = Steps(top_variable=kept).top_variable
        return cls(len(known.codes), len(known.classes), min(n_genes, kept or n_genes))


def check_scan_genes(wanted: object) -> None:
    text = str(wanted)
    if text not in ("auto", "all") and not (text.isdecimal() and int(text) >= 2):
        raise InputError(f"--scan-genes takes auto, all or a number from 2 up, not {wanted!r}.")


def genes_to_scan(wanted: int | str, size: Size, score: PairScore) -> int:
    if wanted != "auto":
        return size.genes if wanted == "all" else min(size.genes, int(wanted))
    score.check_classes(size.classes)
    n_pairs = int(SCAN_CORE_SECONDS / score.seconds_per_pair(size.samples, size.classes))
    return min(size.genes, max(_FEWEST_SCANNED, round(isqrt(2 * n_pairs), -3)))


def describe_plan(
    stages: Stages,
    size: Size,
    n_scanned: int,
    score: PairScore,
    compared: Sequence[Method],
    final: Method,
    threads: int,
) -> str:
    cores = max(1, threads)
    scan, evaluate, fit = map(stages.parameters, STAGES)
    n_pairs, cost = comb(n_scanned, 2), score.seconds_per_pair(size.samples, size.classes)
    n_scores = n_pairs * (1 + scan["permutations"]) + null_scores(n_pairs, cost)
    n_fits = (evaluate["repeats"] or 1) * (evaluate["folds"] or 1)
    split = f"{evaluate['repeats']} × {evaluate['folds']} folds" if n_fits > 1 else "the test set"
    steps = {
        "scan": (
            f"Scan {n_pairs:,} pairs by {score.name}",
            n_scores * cost / (score.speed_up if score.speed_up > 1 else cores),
        ),
        "evaluate": (
            f"Compare {', '.join(method.name for method in compared)} on {split}",
            n_fits * sum(_fit_seconds(method, size) for method in compared) / min(cores, n_fits),
        ),
        "fit": (
            f"Fit {final.name} to all samples, and to {fit['resamples']:,} halves of them",
            _fit_seconds(final, size) * (1 + _REFIT_SHARE * fit["resamples"] / cores),
        ),
    }
    due = {name: seconds for name, (_, seconds) in steps.items() if not stages.is_done(name)}
    lines = [f"Plan for {size.samples:,} samples in {size.classes} classes, {size.genes:,} genes:"]
    for number, (name, (text, seconds)) in enumerate(steps.items(), 1):
        time = duration(max(1, seconds)) if name in due else "done already"
        lines.append(f"  {number}. {text}: {time}")
    lines.append(f"  {len(steps) + 1}. Write the report")
    total = f"Roughly {duration(max(1, sum(due.values())))} on {cores:,} core{'s' * (cores > 1)}"
    if any(method.scans for method in compared):
        total += ", plus the scans within folds"
    lines.append(f"{total}. A machine's first run also compiles, for about half a minute.")
    if n_scanned < size.genes:
        lines.append(
            f"The scan takes only the {n_scanned:,} most variable genes; --scan-genes all takes "
            f"{comb(size.genes, 2) / n_pairs:,.1f} times as long."
        )
    if scan["normalize"]:
        lines.append("--normalize adjusts the scan, and not the models.")
    return "\n".join(lines)


def _fit_seconds(method: Method, size: Size) -> float:
    parts = _FIT_SECONDS.get(method.name.partition(":")[0].lower(), _OTHER_FIT_SECONDS)
    genes = size.genes / _REFERENCE_GENES
    seconds = sum(part * genes**power for power, part in enumerate(parts))
    return seconds * size.samples / _REFERENCE_SAMPLES * (size.classes if size.classes > 2 else 1)
