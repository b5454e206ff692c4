"""Adding to each lane's own counter, which SIMD cannot do.

On a CPU that is fastest as one long scalar loop, apart from the vector code that makes the
indices. So it comes in two halves. A GPU thread does it at once (see `threads.py`).
"""

from typing import Any

import numpy as np

from quiredist.jit import step
from quiredist.scores.mic3d.lanes import LANES, wide
from quiredist.scores.mic3d.racks import raw, store


@step
def queue_addition(work: Any, i: int, counter: Any, amount: int) -> None:
    """Sample i is to add `amount` to each lane's `work.counts[counter]`."""
    store(work.by_sample, i, wide(counter) * LANES)


@step
def add_queued(work: Any, walk: Any, n: int, n_columns: int, amount_column: int) -> None:
    counts, queue = work.counts, raw(work.by_sample, 0, np.uint32)
    for i in range(n):
        amount = walk[i * n_columns + amount_column]
        for lane in range(LANES):
            counts[np.int64(queue[i * LANES + lane]) + lane] += amount
