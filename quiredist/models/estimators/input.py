"""What the scikit-learn estimators take beyond what scikit-learn does."""

import sys
from typing import Any

import pandas as pd
from scipy.sparse import issparse

from quiredist.errors import InputError
from quiredist.io.arrow import as_pandas
from quiredist.io.names import listing


def as_table(X: Any) -> Any:
    """An AnnData or an Arrow table as a dense DataFrame, and anything else as it is."""
    anndata = sys.modules.get("anndata")  # whoever has one has imported it
    if not (anndata and isinstance(X, anndata.AnnData)):
        return as_pandas(X)
    # From anndata 0.14 on, `to_df` keeps a sparse matrix sparse.
    return pd.DataFrame(X.X.toarray(), X.obs_names, X.var_names) if issparse(X.X) else X.to_df()


def aligned(X: Any, values: Any, what: str = "y") -> Any:
    """Values for X's samples, matched by name where both name them, and else by position."""
    rows = getattr(X, "obs_names", X.index if isinstance(X, pd.DataFrame) else None)
    if rows is None or not isinstance(values, pd.Series | pd.DataFrame):
        return values
    found = rows.isin(values.index)
    if rows.equals(values.index) or not found.any():
        return values
    if found.all() and values.index.is_unique:
        return values.loc[rows]
    if any(index.equals(pd.RangeIndex(len(index))) for index in (rows, values.index)):
        return values  # one of them only counts its rows
    odd = values.index[values.index.duplicated()] if found.all() else rows[~found]
    raise InputError(
        f"The index of {what} does not name each sample of X once (as for {listing(odd)}). "
        "Give both the same index, or pass .to_numpy() if they are in the same order."
    )


def checked_columns(X: Any, fitted: pd.Index | None) -> Any:
    """X as a table. scikit-learn checks only names that are text, but Entrez's are numbers."""
    X = as_table(X)
    if fitted is None or not isinstance(X, pd.DataFrame) or X.columns.equals(fitted):
        return X
    if not all(isinstance(name, str) for name in fitted) and len(fitted) == X.shape[1]:
        raise InputError("The columns of X must be those seen in fit, in the same order.")
    return X


class MatchedByName:
    """For estimators: matches y to X by index, and remembers X's columns whatever their type."""

    def _training_input(self, X: Any, y: Any) -> tuple[Any, Any]:
        table = as_table(X)
        self._columns = table.columns if isinstance(table, pd.DataFrame) else None
        return table, aligned(X, y)

    def _new_input(self, X: Any) -> Any:
        return checked_columns(X, getattr(self, "_columns", None))


class ScoredByName(MatchedByName):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        weights = aligned(X, sample_weight, "sample_weight")
        return super().score(X, aligned(X, y), weights)  # type: ignore[misc]
