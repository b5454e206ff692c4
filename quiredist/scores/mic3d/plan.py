"""The search's steps and scratch lists, which follow from the sample and class counts alone."""

import math
import threading
from functools import lru_cache, reduce
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from quiredist.errors import InputError
from quiredist.scores.mic3d.lanes import LANES
from quiredist.scores.mic3d.sums import STAGE_ITEMS

MAX_SAMPLES = 30_000  # positions are signed 16-bit numbers
SHORT_RANGE = 2**16
_MAX_FIXED_BINS = 255  # bins are bytes, and one value marks "no sample"
_EXACT_DRAWS_UP_TO = 512
_SPARE_SLOTS = 4  # for nothing, for everything, for the latest cut, and one that shows overflow
_PLANNING, _latest = threading.Lock(), threading.local()

# Columns of `SearchPlan.limits`.
FIXED_BINS, FREE_BINS, WIDTH, SLOTS = range(4)


class SearchPlan(NamedTuple):
    """Tables that the kernel reads.

    A stretch of samples is summed up in rows of *counters*: one for each bin of the fixed gene, and
    then their sum. Where the table stays small enough there is one row, and a *packed* counter
    holds all class counts as its digits, so that one look-up gives a bin's entropy. Otherwise each
    class has a row, and a last row holds their sums.
    """

    limits: NDArray[np.int32]  # [k − 2, column]
    table: NDArray[np.int32]  # counter → its term of n·I in fixed point
    divisors: NDArray[np.float64]  # bins on the free gene → what turns n·I into a score
    class_row: NDArray[np.int32]
    class_weight: NDArray[np.int32]  # class → what a sample adds to its counter
    n_rows: int


def round_half_up(value: float) -> int:
    return math.floor(value + 0.5)


@lru_cache(maxsize=32)
def grid_limits(n: int, n_classes: int, alpha: float, c: int) -> NDArray[np.int32]:
    """For each k: k, the most bins on the free gene, the superclump width, and slots needed."""
    if n > MAX_SAMPLES:
        raise InputError(f"MIC3D takes up to {MAX_SAMPLES:,} samples, and this cohort has {n:,}.")

    def most_bins(parts: int) -> int:
        return max(2, round_half_up((n / parts) ** alpha / n_classes))

    rows = []
    for k in range(2, most_bins(2) + 1):
        width = max(1, round_half_up(n / (c * most_bins(k))))
        # A gap g below the width is followed by one of at least 2·(width − g), so candidates lie
        # 2/3 of a width apart on average.
        slots = min(n, 3 * n // (2 * width) + 1) + _SPARE_SLOTS
        n_counters = slots * (k + 1) * (n_classes + 1)
        if k > _MAX_FIXED_BINS or max(n_counters, 2 * (n + width)) >= SHORT_RANGE:
            raise InputError(
                f"MIC3D's grids get too large with {n:,} samples in {n_classes:,} classes at "
                f"alpha={alpha} and c={c}. Lower alpha or c, or merge classes."
            )
        rows.append((k, most_bins(k), width, slots))
    return np.array(rows, np.int32)


def plan_for(class_sizes: tuple[int, ...], alpha: float, c: int, counter_range: int) -> SearchPlan:
    """Counters are packed if they then stay below `counter_range`.

    A table can be large, so threads share one and few are cached. Each thread also holds on to its
    latest, or folds that run side by side would keep pushing out each other's.
    """
    wanted = class_sizes, alpha, c, counter_range
    if getattr(_latest, "wanted", None) != wanted:
        with _PLANNING:
            _latest.plan, _latest.wanted = _make_plan(*wanted), wanted
    return cast(SearchPlan, _latest.plan)


@lru_cache(maxsize=4)
def _make_plan(
    class_sizes: tuple[int, ...], alpha: float, c: int, counter_range: int
) -> SearchPlan:
    n, n_classes = sum(class_sizes), len(class_sizes)
    limits = grid_limits(n, n_classes, alpha, c)
    # |n·I| ≤ n·log2(classes) has to fit 32 bits. Larger terms on the way wrap around harmlessly.
    scale = int(0.99 * 2**31 / (n * math.log2(n_classes)))
    table = _m_log_m(n, scale).astype(np.int32)
    if is_packed(class_sizes, counter_range):
        # Equal strides along every axis make a view that is indexed by the sum of the counts.
        shape = [size + 1 for size in class_sizes]
        by_sum = as_strided(table, shape, table.strides * n_classes, writeable=False)
        table = reduce(np.add.outer, [table[:length] for length in shape])
        table -= by_sum
        rows, weights = [0] * n_classes, [stride // table.itemsize for stride in table.strides]
    else:
        rows, weights = list(range(n_classes)), [1] * n_classes
    bins = np.arange(limits[:, FREE_BINS].max() + 1)
    return SearchPlan(
        limits,
        table.ravel(),
        n * scale * np.log2(bins.clip(2, n_classes)),
        np.array(rows, np.int32),
        np.array(weights, np.int32),
        n_classes + 1 if any(rows) else 1,
    )


def with_usual_slots(plan: SearchPlan, n: int) -> SearchPlan:
    """Room for as many candidates as nearly every pair has, in place of the most that any can."""
    limits = plan.limits.copy()
    usual = (1.1 * n / limits[:, WIDTH]).astype(np.int32) + _SPARE_SLOTS
    limits[:, SLOTS] = np.minimum(limits[:, SLOTS], usual)
    return plan._replace(limits=limits)


def is_packed(class_sizes: tuple[int, ...], counter_range: int) -> bool:
    return math.prod(size + 1 for size in class_sizes) < counter_range


def counters_per_slot(limits: NDArray[np.int32], n_rows: int) -> NDArray[np.int32]:
    return (limits[:, FIXED_BINS] + 1) * n_rows


@lru_cache(maxsize=32)
def _m_log_m(n: int, scale: int) -> NDArray[np.int64]:
    """m·log2(m)·scale for m = 0 … n. Integers add exactly, so every device gets the same sums."""
    m = np.arange(n + 1)
    if n > _EXACT_DRAWS_UP_TO:
        return np.array([round(scale * i * math.log2(max(i, 1))) for i in range(n + 1)], np.int64)
    # Small counts often give the same information by different routes (log 6 = log 2 + log 3).
    # Logarithms summed from rounded primes keep such draws exact; their error grows with m.
    logarithm = np.zeros(n + 1, np.int64)
    for i in range(2, n + 1):
        factor = next(f for f in range(2, i + 1) if i % f == 0)
        logarithm[i] = logarithm[i // factor] + round(scale * math.log2(factor))
    return m * logarithm


class Work(NamedTuple):
    """A *slot* is a candidate cut, together with the samples since the candidate before it."""

    ends: Any  # [position]: where clumps end, and then which end each aim leads to
    counts: Any  # [slot, counter]: all samples to the left of the slot's cut
    left: Any  # [slot], and the next: the two shares of what cutting there gains
    right: Any
    cuts: Any  # [round]: the slots cut so far
    # Only a CPU needs the rest, between its vector and its scalar loops.
    positions: Any  # [slot], times LANES
    running: Any  # [position], for all lanes: the sum of the counters, in both halves
    by_sample: Any  # [position]
    stage: Any  # [slot, item]: indices to look up, and their sum
    places: Any  # which of those are wanted


def work_sizes(plan: SearchPlan, n: int) -> Work:
    """How many 32-bit items each list needs. `ends` holds two to an item."""
    most = plan.limits.max(axis=0).tolist()
    slots = most[SLOTS]
    counters = int((plan.limits[:, SLOTS] * counters_per_slot(plan.limits, plan.n_rows)).max())
    return Work(
        ends=(n + most[WIDTH]) // 2 + 1,
        counts=counters,
        left=slots,
        right=slots,
        cuts=most[FREE_BINS],
        positions=slots,
        running=n // LANES + 1,
        by_sample=n + 1,
        stage=STAGE_ITEMS * slots,
        places=slots + 1,
    )
