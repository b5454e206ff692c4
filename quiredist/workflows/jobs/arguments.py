"""A workflow's arguments on their way to the driver."""

import base64
import os
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from quiredist.errors import InputError
from quiredist.io.arrow import as_pandas
from quiredist.io.names import as_text
from quiredist.knowledge.gene_sets import GeneSet, GeneSets
from quiredist.knowledge.network.reading import Network
from quiredist.models.methods.catalogue import METHODS
from quiredist.runs import codec
from quiredist.scores.catalogue import SCORES

codec.storable(
    GeneSet,
    GeneSets,
    Network,
    *METHODS.values(),
    *SCORES.values(),
    cells=lambda cells, shape: np.fromiter(cells, object).reshape(shape),
    index=lambda levels, names: (
        pd.MultiIndex.from_arrays(levels, names=names)
        if len(levels) > 1
        else pd.Index(levels[0], name=names[0])
    ),
    series=lambda values, index, name: pd.Series(values, index, name=name),
    frame=lambda cells, index, columns: pd.DataFrame(dict(enumerate(cells)), index).set_axis(
        columns, axis=1
    ),
)


def encode_argument(value: Any, option: str) -> str:
    """`option` names the argument in a refusal."""
    return base64.b64encode(codec.encode(value, partial(_simplified, option))).decode()


def decode_argument(text: str) -> Any:
    return codec.decode(base64.b64decode(text))


def _simplified(option: str, value: Any) -> Any:
    if isinstance(value, xr.DataArray):
        is_named = value.dims == ("sample",) and "sample" in value.coords
        return value.to_series() if is_named else value.values
    if isinstance(value := as_pandas(value), pd.DataFrame):
        cells = [_array(column) for _, column in value.items()]
        return codec.Built("frame", [cells, value.index, value.columns])
    if isinstance(value, pd.Series):
        return codec.Built("series", [_array(value), value.index, value.name])
    if isinstance(value, pd.Index):
        levels = [_array(value.get_level_values(i)) for i in range(value.nlevels)]
        return codec.Built("index", [levels, value.names])
    if isinstance(value, np.ndarray | pd.api.extensions.ExtensionArray):
        return codec.Built("cells", [_array(value).ravel().tolist(), value.shape])
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if pd.api.types.is_scalar(value):  # a date, an interval or a missing value
        return str(as_text(value))
    if isinstance(value, Iterable):
        return dict(value) if isinstance(value, Mapping) else list(value)
    raise InputError(
        f"A job cannot take a {type(value).__name__} in {option}. Give names, numbers, paths, "
        "lists or tables."
    )


def _array(values: Any) -> np.ndarray:
    """Plain numbers keep their type. Everything else is a cell, as the readers see it."""
    is_plain = isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf"
    return np.asarray(values, dtype=None if is_plain else object)
