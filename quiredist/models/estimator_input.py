"""What the scikit-learn estimators take beyond what scikit-learn does."""

import sys
from typing import Any

import pandas as pd
from scipy.sparse import issparse


def as_table(X: Any) -> Any:
    """An AnnData as a dense DataFrame of its `X`, and anything else as it is."""
    anndata = sys.modules.get("anndata")  # whoever has one has imported it
    if not (anndata and isinstance(X, anndata.AnnData)):
        return X
    # From anndata 0.14 on, `to_df` keeps a sparse matrix sparse.
    return pd.DataFrame(X.X.toarray(), X.obs_names, X.var_names) if issparse(X.X) else X.to_df()
