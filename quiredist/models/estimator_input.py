"""What the scikit-learn estimators take beyond what scikit-learn does."""

import sys
from typing import Any


def as_table(X: Any) -> Any:
    """An AnnData as a DataFrame of its `X`, and anything else as it is."""
    anndata = sys.modules.get("anndata")  # whoever has one has imported it
    return X.to_df() if anndata and isinstance(X, anndata.AnnData) else X
