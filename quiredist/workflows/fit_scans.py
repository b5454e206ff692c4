"""Before methods that scan all pairs start: can the device do it, and how long will it take?"""

import logging
from collections.abc import Sequence
from typing import Any

from quiredist.cohort.design.reading import is_declined
from quiredist.engine.progress import duration
from quiredist.engine.runner import Runner, Task
from quiredist.errors import InputError
from quiredist.models.methods.catalogue import METHODS
from quiredist.models.methods.forward_selection import TsgSvc
from quiredist.models.methods.scans import scan_score
from quiredist.models.methods.tuning import Method
from quiredist.models.training import INNER_FOLDS
from quiredist.scores.catalogue import find_score
from quiredist.scores.null import null_scores
from quiredist.scores.pair_score import PairScore

log = logging.getLogger("quiredist")

LONG_SECONDS = 60  # from here on the notice is a warning, which Python shows unasked


def check_device(device: str, methods: Sequence[Method]) -> None:
    find_score("mic3d", device)
    if device != "cpu" and not any(method.scans for method in methods):
        scanning = ", ".join(name for name, kind in METHODS.items() if kind.scans)
        raise InputError(f"Only the scans of {scanning} use --device {device}. Leave it out.")


def covariates_for(methods: Sequence[Method], covariates: Any) -> Any:
    """Covariates adjust scans only, so models without a scan need not lose samples to them."""
    if any(method.scans or isinstance(method, TsgSvc) for method in methods):
        return covariates
    if covariates is not None and not is_declined(covariates):
        log.warning("--covariates adjusts scans of pairs, and so none of these models.")
    return None


def announce_scans(
    runner: Runner,
    methods: Sequence[Method],
    device: str,
    training_sizes: Sequence[int],
    n_classes: int,
    n_genes: int,
    resamples: int = 0,
) -> None:
    """Each training, of so many samples, is scanned once for all methods."""
    size = (training_sizes, n_classes, n_genes, resamples)
    if scanning := [method for method in methods if method.scans]:
        inner = max(method.scans for method in scanning) - 1
        _announce(runner, scanning, scan_score(device), device, inner, *size)
    if comparing := [method for method in methods if isinstance(method, TsgSvc)]:
        inner = max(method.rankings for method in comparing) - 1
        _announce(runner, comparing, find_score("tsg"), "cpu", inner, *size)


def _announce(
    runner: Runner,
    scanning: Sequence[Method],
    score: PairScore,
    device: str,
    inner: int,
    training_sizes: Sequence[int],
    n_classes: int,
    n_genes: int,
    resamples: int,
) -> None:
    n_pairs = n_genes * (n_genes - 1) // 2
    shares = [1.0] + [1 - 1 / INNER_FOLDS] * inner + [0.5] * resamples
    sizes = [round(n * share) for n in training_sizes for share in shares]
    judged = any(method.judges_pairs for method in scanning)
    costs = [score.seconds_per_pair(n, n_classes) for n in sizes]  # refuses sizes past its limits
    seconds = sum(cost * (n_pairs + judged * null_scores(n_pairs, cost)) for cost in costs)
    runner.map([Task("device", score.check_device, ())], "Checking the device")

    cores = max(1, runner.threads())
    seconds /= cores if device == "cpu" else score.speed_up
    where = f"{cores:,} core{'s' * (cores > 1)}" if device == "cpu" else "one GPU"
    text = (
        f"{', '.join(method.name for method in scanning)}: up to {len(sizes):,} "
        f"scan{'s' * (len(sizes) > 1)} of {n_pairs:,} pairs, "
        f"roughly {duration(max(seconds, 1))} on {where}."
    )
    if resamples:
        text += f" --resamples 0 saves {resamples:,} of them."
    log.log(logging.WARNING if seconds >= LONG_SECONDS else logging.INFO, text)
