"""One gene to a GPU thread: twins of the CPU's primitives, for `candidates.py` and `greedy.py`.

A warp's threads are the lanes. A thread's *rack* is a flat view that starts at its own lane, so its
items lie a warp apart: shared memory then has no bank conflicts, and global reads coalesce.
"""

from typing import Any

import numpy as np

WARP = 32


def short(value: Any) -> Any:
    """Registers have 32 bits, and a cast keeps numba from widening to 64."""
    return np.int32(value)


def wide(value: Any) -> Any:
    return np.int32(value)


def real(value: Any) -> Any:
    return np.float64(value)


def select(mask: Any, yes: Any, no: Any) -> Any:
    return yes if mask else no


def magnitude(value: Any) -> Any:
    return abs(value)


def lesser(a: Any, b: Any) -> Any:
    return np.int32(min(np.uint32(a), np.uint32(b)))


def largest(value: Any) -> Any:
    return value


def to_spread(value: Any) -> Any:
    return value


def spread(values: Any, index: Any) -> Any:
    return np.int32(values[np.uint64(index)])


def bin_place(sample: Any) -> Any:
    return sample


def load(rack: Any, item: Any) -> Any:
    """An index without sign spares numba's test for counting from the end."""
    return np.int32(rack[np.uint64(item * WARP)])


def load_bin(bins: Any, item: Any) -> Any:
    """Bins lie in global memory, where a 32-bit offset saves most of the address sums."""
    return np.int32(bins[np.uint32(item * WARP)])


def pick(rack: Any, first: Any, stride: Any, places: Any, item: Any) -> Any:
    return load(rack, first + stride * load(places, item))


def store(rack: Any, item: Any, value: Any) -> None:
    rack[np.uint64(item * WARP)] = value


def load_end(ends: Any, i: Any) -> Any:
    """Two 16-bit ends share a word of the thread's own, since other lists reuse those words."""
    return np.int32(ends[np.uint64((i >> 1) * 2 * WARP + (i & 1))])


def store_end(ends: Any, i: Any, value: Any) -> None:
    ends[np.uint64((i >> 1) * 2 * WARP + (i & 1))] = value


def queue_addition(work: Any, i: int, counter: Any, amount: int) -> None:
    store(work.counts, counter, load(work.counts, counter) + amount)


def add_queued(work: Any, walk: Any, n: int, n_columns: int, amount_column: int) -> None:
    """Nothing waits: `queue_addition` has added already."""


def stage_sums(
    work: Any, tables: Any, pivot: int, low: Any, high: Any, k: int, stride: int
) -> None:
    """Nothing to stage: `staged_sum` looks up on the spot."""


def staged_sum(work: Any, tables: Any, pivot: int, slot: int, k: int, stride: int) -> Any:
    total = np.int64(0)
    for row in range(0, stride, k + 1):
        part = np.int64(0)
        for c in range(k + 1):
            here, there = slot * stride + row + c, pivot * stride + row + c
            span = np.int32(load(work.counts, here) - load(work.counts, there))
            term = np.int64(tables.table[np.uint32(abs(span))])
            part += term if c < k else -term
        total += -part if row > 0 and row + k + 1 == stride else part
    return np.int32(total)
