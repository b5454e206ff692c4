"""The network of pairs, with its hubs named."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox

from quiredist.knowledge.pair_network import network_pairs
from quiredist.report.plots.canvas import (
    PLAIN,
    caption,
    drawing,
    legend,
    nothing_to_draw,
    shorten,
    table_of,
    text_width,
)
from quiredist.report.plots.graph_layout import place_nodes
from quiredist.report.plots.style import COLOURS, colour, marker, unknown_letters_allowed

_HUBS, _HUB_MIN_PAIRS = 10, 3
_ALL_NAMED = 100  # genes; in a larger network only the hubs are named
_FONT = 8
_OTHER = "#999999"


def network(network_edges: Any, ax: Axes | None = None, *, top: int = 200) -> Axes:
    """Genes joined by the first `top` pairs of `network_edges`, of `pairs`, or of a scan.

    Dashed edges are not findings. The genes with the most pairs are named in bold, with their
    number of pairs in the whole table. A scan gives its findings, if it has any.
    """
    is_table = isinstance(network_edges, pd.DataFrame)
    table = table_of(network_edges, "network_edges" if is_table else "pairs", ("gene_a", "gene_b"))
    if not is_table:
        table = network_pairs(table)
    if table.empty:
        return nothing_to_draw(ax, "There are no pairs to draw.")
    ends = table[["gene_a", "gene_b"]].astype(str).to_numpy()
    degrees = pd.Series(ends.ravel()).value_counts(sort=False)
    hubs = degrees[degrees >= _HUB_MIN_PAIRS].nlargest(_HUBS).index
    # A hub whose pairs all rank low still gets its best one.
    rows = np.union1d(np.arange(len(table))[:top], [(ends == hub).argmax() // 2 for hub in hubs])
    shown = table.iloc[rows.astype(int)]
    nodes, genes = pd.factorize(ends[rows.astype(int)].ravel())
    edges, n_pairs = nodes.reshape(-1, 2), degrees[genes].to_numpy()
    places = place_nodes(edges, len(genes))
    is_finding = (
        shown["finding"].to_numpy(bool) if "finding" in shown else np.ones(len(shown), bool)
    )
    with drawing(ax, 7.2, float(np.clip(1.2 + 0.8 * np.ptp(places[:, 1]), 1.8, 6.4))) as ax:
        for chosen, dashes in ((is_finding, "-"), (~is_finding, (0, (3, 2)))):
            strokes = np.pad(
                places[edges[chosen]], ((0, 0), (0, 1), (0, 0)), constant_values=np.nan
            )
            ax.plot(*strokes.reshape(-1, 2).T, color="#aaaaaa", linewidth=0.8, linestyle=dashes)
        _draw_nodes(ax, places, n_pairs, _modules(shown, edges, n_pairs))
        (left, bottom), (right, upper) = places.min(axis=0), places.max(axis=0)
        ax.set(xlim=(left - 0.6, right + 0.6), ylim=(bottom - 0.4, upper + 0.5))
        ax.set_axis_off()
        notes = [f"{len(shown):,} of {len(table):,} pairs"] if len(shown) < len(table) else []
        if not is_finding.all():
            notes.append("Dashed: not a finding" if is_finding.any() else "None is a finding")
        if len(hubs):
            notes.append("Bold: genes with the most pairs")
        caption(ax, ". ".join(notes))
        _name_nodes(ax, places, edges, genes, n_pairs, np.isin(genes, hubs))
    return ax


def _modules(table: pd.DataFrame, edges: np.ndarray, n_pairs: np.ndarray) -> pd.Series:
    """Each node's module: the commonest among its edges. NaN without one."""
    if "module" not in table:
        return pd.Series(np.nan, range(len(n_pairs)))
    ends = pd.DataFrame({"node": edges.ravel(), "module": table["module"].repeat(2).to_numpy()})
    ends = ends[ends["module"] != 0]  # an edge between two modules
    votes = ends.value_counts(sort=False).sort_values(ascending=False, kind="stable").reset_index()
    return votes.drop_duplicates("node").set_index("node")["module"].reindex(range(len(n_pairs)))


def _draw_nodes(ax: Axes, places: np.ndarray, n_pairs: np.ndarray, modules: pd.Series) -> None:
    sizes = modules.value_counts(sort=False)
    coloured = sizes[sizes > 2].nlargest(len(COLOURS)).index.sort_values()
    widths = np.minimum((5.5 if len(places) <= _ALL_NAMED else 4) * n_pairs**0.25, 12).round()

    def draw(members: np.ndarray, **look: Any) -> Line2D:
        # A line of markers for each size: in an SVG, a scatter spells out every shape anew.
        look |= {"linestyle": "none", "markeredgewidth": 0, "zorder": 3}
        for width in np.unique(widths[members]):
            ax.plot(*places[members & (widths == width)].T, markersize=width, **look)
        return Line2D([], [], **look)

    draw(~modules.isin(coloured).to_numpy(), color=_OTHER, marker="o")
    entries = []
    for index, module in enumerate(coloured):
        key = draw(modules.isin([module]).to_numpy(), color=colour(index), marker=marker(index))
        name = f"{module:g}" if isinstance(module, float) else shorten(module, 10)
        entries.append((key, f"module {name}"))
    if entries:
        legend(ax, entries, handletextpad=0.2)


def _name_nodes(
    ax: Axes,
    places: np.ndarray,
    edges: np.ndarray,
    genes: np.ndarray,
    n_pairs: np.ndarray,
    is_hub: np.ndarray,
) -> None:
    """Hubs first, each name at the nearest free spot. Other names give way where there is none."""
    if engine := ax.figure.figure.get_layout_engine():
        with unknown_letters_allowed():
            engine.execute(ax.figure.figure)  # or the room for names is misjudged
    points = ax.transData.transform(places) * 72 / ax.figure.dpi
    taken = [Bbox.from_bounds(x - 2, y - 2, 4, 4) for x, y in points if len(genes) <= _ALL_NAMED]
    above_partners = np.zeros(len(genes))
    np.add.at(above_partners, edges, places[edges, 1] - places[edges[:, ::-1], 1])
    for node in np.argsort(-n_pairs, kind="stable"):
        if not is_hub[node] and len(genes) > _ALL_NAMED:
            continue
        name = shorten(genes[node], 20) + (f" ({n_pairs[node]:,})" if is_hub[node] else "")
        width, (x, y) = (0.7 if is_hub[node] else 0.62) * _FONT * text_width(name) + 3, points[node]
        lifts = [11, -11, 22, -22, 34, -34, 46, -46] if is_hub[node] else [9, -9, 19, -19]
        outwards = -1 if above_partners[node] < -0.3 else 1
        lifts = [outwards * lift for lift in lifts]
        boxes = {up: Bbox.from_bounds(x - width / 2, y + up - 5, width, 10) for up in lifts}
        free = [up for up, box in boxes.items() if not box.count_overlaps(taken)]
        if not free and not is_hub[node]:
            continue
        lift = (free or lifts)[0]
        taken.append(boxes[lift])
        ax.annotate(
            name,
            places[node],
            (0, lift),
            textcoords="offset points",
            ha="center",
            va="center",
            size=_FONT,
            weight="bold" if is_hub[node] else "normal",
            bbox={"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.5},
            arrowprops={"arrowstyle": "-", "linewidth": 0.6, "shrinkA": 0}
            if abs(lift) > 11
            else None,
            zorder=4,
            **PLAIN,
        )
