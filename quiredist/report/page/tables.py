"""The page's tables: formatted cells, cut to a size that a browser and an e-mail can take."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from markupsafe import escape

from quiredist.models.term_table import STABLE
from quiredist.results.answers import (
    is_nearly_a_sum,
    measures_stability,
    most_stable_first,
    term_names,
)
from quiredist.results.scan import ScanResult, leading_findings
from quiredist.results.stages import Stages
from quiredist.scores.explaining.explanation import ONE_GENE, SAMPLE_WIDE

MAX_PAIRS, _MAX_ROWS = 2000, 300
_PAIRS_BYTES, _TABLE_BYTES, _CELL_MARKUP_BYTES = 1_200_000, 200_000, 12
_CELL_CHARACTERS = 300
TEXT, WHOLE, FIXED, SMALL, SHARE = "", ",.0f", ".3f", ".2g", ".0%"


@dataclass(frozen=True)
class PageTable:
    name: str
    columns: list[tuple[str, bool]]
    """Each heading, and whether its cells are numbers."""
    rows: list[tuple[bool, list[str]]]
    """Whether to stress the row, and its cells."""
    total: int
    file: str


def without_claims(pairs: pd.DataFrame) -> pd.DataFrame:
    """Folders of 0.2.0 explain noise too, mostly as an "interaction", which reads as a result."""
    is_kept = pairs["finding"] | pairs["explanation"].isin([SAMPLE_WIDE, ONE_GENE])
    return pairs.assign(explanation=pairs["explanation"].where(is_kept, ""))


def pairs(study: Stages, stage: str) -> PageTable:
    """Where not all fit, findings come before pairs that merely score higher."""
    scan: ScanResult = getattr(study, stage)
    table = scan.pairs.assign(rank=lambda rows: rows.index + 1)
    total = min(scan.parameters["top"], scan.counts["pairs"])
    table = pd.concat([leading_findings(table), table[~table["finding"]]]).head(MAX_PAIRS)
    table = without_claims(table)
    table["verdict"] = table["finding"].map({True: "finding", False: "no"})
    if "signal" in table:
        table["signal"] = table["signal"].where(table["signal"] > 0)
        ends = table[["effect", "effect_low", "effect_high"]].to_numpy()
        table["effect"] = ["{:+.2f} ({:+.2f} to {:+.2f})".format(*row) for row in ends]
        table["beyond"] = table["beyond_genes"].map({True: "yes", False: "no"})
        table["beyond"] = table["beyond"].where(table["q_beyond"].notna())
    if stage == "scan" and (marks := study.biology.get("pair_marks")) is not None:
        marks = marks.reindex(table.index)  # one row for each pair, in the same order
        words = {"known_edge": "known edge", "disease_gene": "disease gene"}
        flags = marks.reindex(columns=list(words)).eq(True).to_numpy()
        if flags.any():
            table["marks"] = [
                ", ".join(word for word, flag in zip(words.values(), row, strict=True) if flag)
                for row in flags
            ]
    columns = {
        "rank": ("Rank", WHOLE),
        "gene_a": ("Gene A", TEXT),
        "gene_b": ("Gene B", TEXT),
        "score": ("Score", FIXED),
        "p_value": ("p", SMALL),
        "q_value": ("q", SMALL),
        "p_family": ("Family-wise p", SMALL),
        "verdict": ("Finding", TEXT),
        "signal": ("Signal", WHOLE),
        "beyond": ("Beyond single genes", TEXT),
        "effect": ("Effect", TEXT),
        "contrast": ("Classes", TEXT),
        "explanation": ("Explanation", TEXT),
        "pattern": ("Pattern", TEXT),
        "mic_a": ("MIC A", FIXED),
        "mic_b": ("MIC B", FIXED),
        "marks": ("Marks", TEXT),
    }
    name, room = "pairs" if stage == "scan" else stage, _PAIRS_BYTES // len(study.scans)
    return _table(
        name, table, columns, table["finding"], f"{study.path(stage)}pairs.tsv", total, room
    )


def methods(study: Stages) -> PageTable:
    assert study.evaluate
    table = study.evaluate.summary.copy()
    for metric in ("auc", "accuracy", "mcc"):
        ends = table[[metric, f"{metric}_low", f"{metric}_high"]].to_numpy()
        table[metric] = ["{:.3f} ({:.2f} to {:.2f})".format(*row) for row in ends]
    passes = table["method"].isin(study.evaluate.counts["above_chance"])
    table["verdict"] = passes.map({True: "yes", False: "no"})
    columns = {
        "method": ("Method", TEXT),
        "auc": ("AUC", TEXT),
        "accuracy": ("Accuracy", TEXT),
        "mcc": ("MCC", TEXT),
        "size": ("Terms", WHOLE),
        "pairs": ("Pair terms", WHOLE),
        "p_chance_holm": ("p (Holm)", SMALL),
        "verdict": ("Beats chance", TEXT),
    }
    return _table("methods", table, columns, passes, f"{study.path('evaluate')}summary.tsv")


def terms(study: Stages) -> PageTable:
    assert study.fit
    table = most_stable_first(study.fit.terms)
    notes = is_nearly_a_sum(table).map({True: "nearly the sum of its genes", False: ""})
    table = table.assign(term=term_names(table), note=notes)
    columns = {
        "term": ("Term", TEXT),
        "kind": ("Kind", TEXT),
        "class": ("Class", TEXT),
        "weight": ("Weight", "+.3g"),
        "selection_frequency": ("Selected again", SHARE),
        "note": ("Note", TEXT),
    }
    counts = measures_stability(study) and bool(study.beats_chance(study.fitted_method))
    if not measures_stability(study):
        del columns["selection_frequency"]
    stable = (table["selection_frequency"] >= STABLE) & counts
    return _table("terms", table, columns, stable, f"{study.path('fit')}terms.tsv")


def enrichment(table: pd.DataFrame, is_backed: Mapping[str, bool]) -> PageTable:
    backed = table["list"].map(is_backed).astype(bool)
    columns = {
        "list": ("Genes of", TEXT),
        "set": ("Gene set", TEXT),
        "description": ("Description", TEXT),
        "overlap": ("Shared", WHOLE),
        "set_size": ("Set size", WHOLE),
        "fold": ("Fold", ".1f"),
        "q_value": ("q", SMALL),
        "caveat": ("Caveat", TEXT),
        "genes": ("Genes", TEXT),
    }
    backed &= table["caveat"] == ""
    return _table("enrichment", table, columns, backed, "enrichment.tsv")


def modules(table: pd.DataFrame) -> PageTable:
    columns = {
        "module": ("Module", WHOLE),
        "n_genes": ("Size", WHOLE),
        "hub": ("Hub", TEXT),
        "genes": ("Genes", TEXT),
        "top_sets": ("Enriched sets", TEXT),
        "caveat": ("Caveat", TEXT),
    }
    return _table("modules", table, columns, pd.Series(False, table.index), "modules.tsv")


def _table(
    name: str,
    table: pd.DataFrame,
    columns: Mapping[str, tuple[str, str]],
    stressed: pd.Series,
    file: str,
    total: int | None = None,
    room: int = _TABLE_BYTES,
) -> PageTable:
    """The first rows that fit in `room` bytes. Absent and empty columns are left out."""
    columns = {
        key: about
        for key, about in columns.items()
        if key in table and table[key].dropna().ne("").any()
    }
    formats = [spec for _, spec in columns.values()]
    first = table[list(columns)].head(MAX_PAIRS if name in ("pairs", "interactions") else _MAX_ROWS)
    rows = []
    for values, stress in zip(first.itertuples(index=False), stressed, strict=False):
        cells = list(map(_cell, values, formats))
        room -= len(escape("".join(cells)).encode()) + _CELL_MARKUP_BYTES * (len(cells) + 2)
        if room < 0:
            break
        rows.append((bool(stress), cells))
    headings = [(heading, spec != TEXT) for heading, spec in columns.values()]
    return PageTable(name, headings, rows, len(table) if total is None else total, file)


def _cell(value: Any, spec: str) -> str:
    text = "" if pd.isna(value) else format(value, spec)
    return text if len(text) <= _CELL_CHARACTERS else text[:_CELL_CHARACTERS] + "…"
