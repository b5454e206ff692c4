"""The heat map of gene sets against gene lists."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from quiredist.report.plots.canvas import (
    PLAIN,
    caption,
    drawing,
    name_rows,
    nothing_to_draw,
    shorten_all,
    table_of,
)
from quiredist.report.plots.style import GREY, INK
from quiredist.stats.significance import SIGNIFICANCE_LEVEL

_DARKEST_Q = 1e-10  # fixed, so that a weak result never looks strong for lack of a better one


def enrichment(enrichment: Any, ax: Axes | None = None, *, top: int = 20) -> Axes:
    """The q-values of `top` sets in each list of the table `enrichment`; coloured below 0.05.

    Lists take turns to bring their best set, significant ones first, so that one list with many
    enriched sets does not crowd out the others.
    """
    table = table_of(enrichment, "enrichment", ("list", "set", "p_value", "q_value"))
    if table.empty:
        return nothing_to_draw(ax, "No gene set holds a selected gene.")
    lists = table["list"].unique()
    table = table.sort_values(["q_value", "p_value"], kind="stable")
    turns = table.assign(
        turn=table.groupby("list").cumcount(), weak=table["q_value"] >= SIGNIFICANCE_LEVEL
    )
    chosen = turns.sort_values(["weak", "turn"], kind="stable")["set"].unique()[:top]
    table = table[table["set"].isin(chosen)]
    sets = table.drop_duplicates("set")
    q = table.groupby(["set", "list"])["q_value"].min().unstack()
    q = q.reindex(index=sets["set"], columns=lists).to_numpy(float)
    depth = np.log(np.clip(np.nan_to_num(q, nan=1), _DARKEST_Q, 1)) / np.log(_DARKEST_Q)
    fills = colormaps["Blues"](0.15 + 0.85 * depth)
    fills[~(q < SIGNIFICANCE_LEVEL)] = to_rgba("#f4f4f4")
    with drawing(ax, max(3.8, 1.8 + 0.62 * len(lists)), 1.5 + 0.24 * len(sets)) as ax:
        corners = (np.arange(size + 1) - 0.5 for size in (len(lists), len(sets)))
        ax.pcolormesh(*corners, fills, edgecolors="white", linewidth=1)
        for row, column in np.argwhere(np.isfinite(q)):
            value = q[row, column]
            ink = (
                GREY
                if value >= SIGNIFICANCE_LEVEL
                else "white"
                if depth[row, column] > 0.55
                else INK
            )
            ax.text(column, row, f"{value:.2g}", ha="center", va="center", color=ink, size="small")
        name_rows(ax, shorten_all(map(_set_name, sets.to_dict("records")), 44))
        slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
        ax.set_xticks(range(len(lists)), shorten_all(lists, 20), **slant, **PLAIN)
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)
        found = (q < SIGNIFICANCE_LEVEL).any()
        caption(ax, f"q-values; {'blue:' if found else 'none is'} below {SIGNIFICANCE_LEVEL}")
    return ax


def _set_name(row: dict[str, Any]) -> str:
    """With its description, unless that is a link, as in MSigDB's files."""
    name, about = str(row["set"]), row.get("description")
    if pd.isna(about) or str(about).lower() in ("", "na", name.lower()) or "://" in str(about):
        return name
    return f"{name} {about}"
