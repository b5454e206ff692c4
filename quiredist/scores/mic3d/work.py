"""The scratch lists that each lane of the search needs."""

from typing import Any, NamedTuple

from quiredist.scores.mic3d.lanes import LANES
from quiredist.scores.mic3d.look_ups import STAGE_ITEMS
from quiredist.scores.mic3d.plan import FREE_BINS, SLOTS, WIDTH, Plan, counters_per_slot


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


def work_sizes(plan: Plan, n: int) -> Work:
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
