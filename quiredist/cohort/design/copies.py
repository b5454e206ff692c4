"""Finds samples that are plainly copies of each other, such as technical replicates.

Copies are each other's nearest neighbours, and every other sample is much further away.
"""

import numpy as np

from quiredist.stats.groups import joined

MAX_SAMPLES = 10_000  # the search grows with their square
_FEWEST_GENES = 20
_LARGEST_SET = 12
_ROWS_AT_ONCE = 512
# A set's closeness is its largest distance within over its smallest to the outside. In public
# cohorts of unrelated patients under 5% of samples are in sets below 0.5, and under a third in
# sets below 0.8. Where far more are, the study has replicates, and looser sets are copies too.
_PLAIN = 0.2
_REPLICATED = ((0.5, 0.1, 0.7), (0.7, 0.3, 0.9), (0.8, 0.5, 0.95))  # closeness, share, accepted
_FEWEST_SETS = 4


def find_copies(profiles: np.ndarray, labels: np.ndarray) -> np.ndarray | None:
    """A code for each sample that its copies share, from standardised `profiles[sample, gene]`."""
    n_samples, n_genes = profiles.shape
    largest = min(_LARGEST_SET, n_samples // 4)
    if n_genes < _FEWEST_GENES or largest < 2 or n_samples > MAX_SAMPLES:
        return None
    closeness, leaders = _closest_sets(*_neighbours(profiles, largest), labels)
    # Nearly empty samples are alike without being copies.
    closeness[(profiles > profiles.min(axis=0)).sum(axis=1) < _FEWEST_GENES / 2] = 1
    bar = _PLAIN
    for limit, share, accepted in _REPLICATED:
        close = closeness < limit
        if close.mean() >= share and len(np.unique(leaders[close])) >= _FEWEST_SETS:
            bar = accepted
    samples = np.arange(n_samples)
    copies = joined(samples, np.where(closeness < bar, leaders, samples))
    return copies if copies.max() + 1 < n_samples else None


def _neighbours(profiles: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """[sample, 1 + count]: each sample, then its nearest others; and one minus the correlations."""
    centred = profiles - profiles.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    unit = (centred / np.where(lengths > 0, lengths, 1)).astype(np.float32)
    nearest, distances = [], []
    for start in range(0, len(unit), _ROWS_AT_ONCE):
        apart = np.maximum(1 - unit[start : start + _ROWS_AT_ONCE] @ unit.T, 1e-4)
        np.fill_diagonal(apart[:, start:], 0)
        near = np.argpartition(apart, count, axis=1)[:, : count + 1]
        near = np.take_along_axis(near, np.take_along_axis(apart, near, 1).argsort(axis=1), 1)
        nearest.append(near)
        distances.append(np.take_along_axis(apart, near, 1))
    return np.concatenate(nearest), np.concatenate(distances)


def _closest_sets(
    nearest: np.ndarray, distances: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each sample's closest set of mutual neighbours: its closeness, and its first member."""
    closeness, leaders = np.ones(len(nearest)), np.arange(len(nearest))
    for size in range(2, nearest.shape[1]):
        members = np.sort(nearest[:, :size], axis=1)
        is_mutual = (members[members] == members[:, None]).all(axis=(1, 2))
        is_class = (labels[members] == labels[:, None]).sum(axis=1) == np.bincount(labels)[labels]
        ratios = distances[members, size - 1].max(axis=1) / distances[members, size].min(axis=1)
        closer = is_mutual & ~is_class & (ratios < closeness)
        closeness[closer], leaders[closer] = ratios[closer], members[closer, 0]
    return closeness, leaders
