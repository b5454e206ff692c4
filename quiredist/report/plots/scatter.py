"""One pair's samples, coloured by class, on the grid that gave its score."""

import json
from collections.abc import Mapping
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba, to_rgba_array
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator
from matplotlib.transforms import ScaledTranslation

from quiredist.errors import InputError, check_choice
from quiredist.report.plots.canvas import (
    PLAIN,
    caption,
    drawing,
    legend,
    shorten,
    shorten_all,
    table_of,
    text_width,
)
from quiredist.report.plots.style import GREY, colour, marker
from quiredist.scores.explaining.explanation import UNEXPLAINED

_PATTERNS = {"I": "exclusive-or", "II": "diagonal", "III": "band"}
_MAX_POINTS, _MIN_OF_CLASS = 1_000, 20
_SQUEEZED = 0.7  # of the share of the range that the middle half of normal values takes
_SHADE = 0.17
_CLASSES_BELOW = 4  # a longer legend goes beside the plot


def pair(pair_values: Any, row: Any = 0, ax: Axes | None = None, *, scale: str = "auto") -> Axes:
    """A scatter plot of two genes, with each grid cell tinted by the class that is enriched in it.

    Takes `pair_values` and a row of `pairs`, or a scan and a row or its position. `scale` is
    "linear", "rank", or "auto": by rank where a few extreme values would squeeze the rest.
    """
    check_choice("scale", scale, ("auto", "linear", "rank"))
    table = table_of(pair_values, "pair_values", ("class",))
    row = _row(pair_values, row)
    genes = [str(row["gene_a"]), str(row["gene_b"])]
    x, y = (_gene_values(table, gene) for gene in genes)
    codes, classes = pd.factorize(table["class"], sort=True)
    by_rank = scale == "rank" or (scale == "auto" and (_is_squeezed(x) or _is_squeezed(y)))
    with drawing(ax, 4.2 if len(classes) <= _CLASSES_BELOW else 5.4, 3.9) as ax:
        edges = []
        for name, gene, values, cuts in zip("xy", genes, (x, y), ("cuts_a", "cuts_b"), strict=True):
            low, high = _set_axis(ax, name, gene, values, by_rank)
            edges.append(np.array([low, *_cuts(row.get(cuts)), high]))
        if max(map(len, edges)) > 2:
            _draw_grid(ax, x, y, codes, *edges)
        shown = _samples_to_draw(codes)
        size = float(np.clip(60 / np.sqrt(len(shown)), 2.5, 5))
        entries = []
        for code, name in enumerate(shorten_all(classes, 20)):
            members = shown[codes[shown] == code]
            [points] = ax.plot(
                x[members],
                y[members],
                linestyle="none",
                marker=marker(code),
                markersize=size * {"o": 1, "s": 0.9, "D": 0.9, "*": 1.6}.get(marker(code), 1.25),
                markerfacecolor=to_rgba(colour(code), 0.9),
                markeredgewidth=0,
            )
            entries.append((points, name))
        place = _below(ax, entries) if len(classes) <= _CLASSES_BELOW else {}
        legend(ax, entries, handletextpad=0.2, handlelength=1.2, markerscale=6 / size, **place)
        drawn = f"\n{len(shown):,} of {len(x):,} samples drawn" if len(shown) < len(x) else ""
        caption(ax, _describe(row) + drawn)
    return ax


def _samples_to_draw(codes: np.ndarray) -> np.ndarray:
    """A random choice that loses no rare class."""
    order = np.random.default_rng(0).permutation(len(codes))
    is_spare = pd.Series(order).groupby(codes[order]).cumcount().to_numpy() >= _MIN_OF_CLASS
    return order[np.argsort(is_spare, kind="stable")[:_MAX_POINTS]]


def _below(ax: Axes, entries: list[tuple[Any, str]]) -> dict[str, Any]:
    under_label = ax.transAxes + ScaledTranslation(0, -0.42, ax.figure.dpi_scale_trans)
    fits_one_row = sum(text_width(name) + 4 for _, name in entries) <= 36
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": under_label}
    return place | {"ncols": len(entries) if fits_one_row else 2, "columnspacing": 1}


def _row(source: Any, row: Any) -> Mapping[str, Any]:
    if isinstance(row, int | np.integer) and not isinstance(source, pd.DataFrame):
        pairs = table_of(source, "pairs", ())
        if not -len(pairs) <= row < len(pairs):
            raise InputError(f"There is no row {row}: the scan lists {len(pairs):,} pairs.")
        row = pairs.iloc[row]
    row = row._asdict() if isinstance(row, tuple) and hasattr(row, "_asdict") else row
    if not isinstance(row, Mapping | pd.Series) or "gene_a" not in row or "gene_b" not in row:
        raise InputError("Say which pair to draw with one row of the pairs, as in pairs.iloc[0].")
    return row


def _gene_values(table: pd.DataFrame, gene: str) -> np.ndarray:
    column = f"{gene} (gene)" if gene in ("sample", "class") else gene
    if column not in table:
        raise InputError(
            f"There are no values of {gene!r}: a scan keeps those of its best pairs only. Give a "
            "table with a column 'class' and a column for each of the two genes."
        )
    return table[column].to_numpy(float)


def _cuts(cell: Any) -> list[float]:
    if isinstance(cell, str):
        return json.loads(cell or "[]")
    return list(cell) if np.ndim(cell) else []


def _is_squeezed(values: np.ndarray) -> bool:
    low, first, third, high = np.nanpercentile(values, [0, 25, 75, 100])
    quartile, extreme = map(NormalDist().inv_cdf, (0.75, 1 - 0.5 / max(len(values), 2)))
    return bool(third - first < _SQUEEZED * quartile / extreme * (high - low))


def _set_axis(
    ax: Axes, name: str, gene: str, values: np.ndarray, by_rank: bool
) -> tuple[float, float]:
    """Scale and label axis "x" or "y", and return its limits. Coordinates stay the values."""
    axis = getattr(ax, f"{name}axis")
    levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    margin = 0.05 * (levels[-1] - levels[0]) or 0.5
    limits = levels[0] - margin, levels[-1] + margin
    by_rank = by_rank and len(levels) > 1
    if by_rank:
        ranks = (counts.cumsum() - counts / 2) / counts.sum()
        knots = np.r_[limits[0], levels, limits[1]], np.r_[ranks[0] - 0.05, ranks, ranks[-1] + 0.05]
        functions = lambda v: np.interp(v, *knots), lambda r: np.interp(r, *knots[::-1])
        getattr(ax, f"set_{name}scale")("function", functions=functions)
        nearest = np.abs(ranks[:, None] - np.linspace(ranks[0], ranks[-1], 5)).argmin(axis=0)
        axis.set_major_locator(FixedLocator(np.unique(levels[nearest]).tolist()))
        axis.set_major_formatter(FuncFormatter(lambda v, _: _tick(v)))
    else:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    getattr(ax, f"set_{name}lim")(limits)
    axis.set_label_text(shorten(gene, 22) + (" (spaced by rank)" if by_rank else ""), **PLAIN)
    return limits


def _tick(value: float) -> str:
    return (f"{value:.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}").replace("-", "−")


def _draw_grid(
    ax: Axes, x: np.ndarray, y: np.ndarray, codes: np.ndarray, *edges: np.ndarray
) -> None:
    x_edges, y_edges = edges
    counts = np.zeros((len(y_edges) - 1, len(x_edges) - 1, codes.max() + 1))
    np.add.at(counts, (y_edges[1:-1].searchsorted(y), x_edges[1:-1].searchsorted(x), codes), 1)
    # Against the cohort's shares, or a large class would tint every cell.
    overall = np.bincount(codes) / len(codes)
    shares = counts / np.maximum(counts.sum(axis=2, keepdims=True), 1)
    excess = (shares - overall) / np.maximum(1 - overall, 1e-9)
    tints = to_rgba_array([colour(code) for code in range(len(overall))])[excess.argmax(axis=2)]
    tints[..., 3] = _SHADE * excess.max(axis=2).clip(0)
    ax.pcolormesh(x_edges, y_edges, tints, zorder=0)
    ax.vlines(x_edges[1:-1], *y_edges[[0, -1]], color=GREY, linewidth=0.7, zorder=1)
    ax.hlines(y_edges[1:-1], *x_edges[[0, -1]], color=GREY, linewidth=0.7, zorder=1)


def _describe(row: Mapping[str, Any]) -> str:
    figures = [
        text.format(row[column])
        for column, text in (("score", "score {:.3g}"), ("q_value", "q = {:.2g}"))
        if column in row
    ]
    if "finding" in row:
        figures.append("a finding" if row["finding"] else "not a finding")
    words = [str(row["explanation"])] if row.get("explanation", UNEXPLAINED) != UNEXPLAINED else []
    if row.get("pattern") in _PATTERNS:
        words.append(f"pattern {row['pattern']} ({_PATTERNS[row['pattern']]})")
    return "\n".join(", ".join(parts) for parts in (figures, words) if parts)
