"""Minimum redundancy, maximum relevance, in Ding and Peng's quotient form (MIQ)."""

import numpy as np
from scipy.special import xlogy

_LEAST_REDUNDANCY = 1e-9  # a gene that shares nothing with the chosen ones ranks by its relevance


def mrmr_order(x: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """The first `count` genes of `x[sample, gene]`. On a tie the earlier gene wins."""
    centred, spreads = x - x.mean(axis=0), x.std(axis=0)
    below, above = centred < -spreads, centred > spreads
    levels = _bit_sets(np.stack([below, ~(below | above), above]))
    classes = _bit_sets((labels == np.unique(labels)[:, None])[:, :, None])
    sizes = np.arange(len(x) + 1.0)
    m_log_m = xlogy(sizes, sizes)

    def entropy(sets: np.ndarray) -> np.ndarray:
        counts = np.bitwise_count(sets).sum(axis=1, dtype=np.intp)
        return (m_log_m[-1] - m_log_m[counts].sum(axis=0)) / len(x)

    own = entropy(levels)

    def information(other: np.ndarray) -> np.ndarray:
        cells = (levels[:, None] & other).reshape(-1, *levels.shape[1:])
        # Rounding makes equal tables draw, in whatever order their cells were summed.
        return np.round(own + entropy(other) - entropy(cells), 12)

    relevance, redundancy = information(classes), np.zeros(x.shape[1])
    chosen = [int(relevance.argmax())]
    while len(chosen) < min(count, x.shape[1]):
        redundancy += information(levels[:, :, chosen[-1:]])
        quotients = relevance / np.maximum(redundancy / len(chosen), _LEAST_REDUNDANCY)
        quotients[chosen] = -np.inf
        chosen.append(int(quotients.argmax()))
    return np.array(chosen)


def _bit_sets(members: np.ndarray) -> np.ndarray:
    """[set, word, gene] from booleans [set, sample, gene]."""
    padded = np.pad(members.transpose(0, 2, 1), [(0, 0), (0, 0), (0, -members.shape[1] % 64)])
    words = np.ascontiguousarray(np.packbits(padded, axis=2)).view(np.uint64)
    return np.ascontiguousarray(words.transpose(0, 2, 1))
