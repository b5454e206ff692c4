"""Tables of polars, pyarrow and the like, which have column names and no index."""

from typing import Any

import pandas as pd
import pyarrow as pa


def as_pandas(source: Any) -> Any:
    """Such a table as a DataFrame, and anything else as it is."""
    if type(source).__name__ == "LazyFrame":
        source = source.collect()
    is_table = hasattr(type(source), "__arrow_c_stream__") and hasattr(source, "columns")
    if is_table and not isinstance(source, pd.DataFrame):
        return pa.table(source).to_pandas()
    return source
