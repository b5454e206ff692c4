"""Results as HTML for a notebook, without loading matplotlib."""

from html import escape

import pandas as pd


def notebook_html(*parts: str | pd.DataFrame, rows: int = 10) -> str:
    """Paragraphs, and the first `rows` of tables. Everything in them stays text."""
    blocks = [
        _table(part, rows) if isinstance(part, pd.DataFrame) else f"<p>{escape(part)}</p>"
        for part in parts
        if len(part)
    ]
    # Without these classes, Jupyter sets whatever lies between two dollar signs as a formula.
    return '<div class="tex2jax_ignore mathjax_ignore">' + "\n".join(blocks) + "</div>"


def _table(table: pd.DataFrame, rows: int) -> str:
    shown = table.head(rows).to_html(index=False, na_rep="", float_format="{:.3g}".format, border=0)
    return shown + (f"<p>The first {rows} of {len(table):,} rows.</p>" * (len(table) > rows))
