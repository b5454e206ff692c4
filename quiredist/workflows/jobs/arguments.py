"""A workflow's arguments as JSON, for the driver. Unlike pickle, reading them runs no code."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from quiredist.errors import InputError
from quiredist.io.names import as_text
from quiredist.knowledge.gene_sets import GeneSet, GeneSets
from quiredist.knowledge.network.reading import Network
from quiredist.models.methods.catalogue import METHODS
from quiredist.scores.catalogue import SCORES

_RECORDS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (GeneSet, GeneSets, Network, *METHODS.values(), *SCORES.values())
}
_BUILDERS: dict[str, Any] = _RECORDS | {
    "tuple": lambda items: tuple(items),
    "dict": lambda items: dict(items),
    "array": lambda values, dtype, shape: np.fromiter(values, dtype).reshape(shape),
    "index": lambda levels, names: (
        pd.MultiIndex.from_arrays(levels, names=names)
        if len(levels) > 1
        else pd.Index(levels[0], name=names[0])
    ),
    "series": pd.Series,
    "frame": lambda cells, index, columns: pd.DataFrame(dict(enumerate(cells)), index).set_axis(
        columns, axis=1
    ),
}


def encode(value: Any, option: str) -> Any:
    """`option` names the argument in a refusal."""

    def built(kind: str, /, **parts: Any) -> dict[str, Any]:
        return {kind: {name: encode(part, option) for name, part in parts.items()}}

    if isinstance(value, np.number | np.bool_):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if _RECORDS.get(kind := type(value).__name__) is type(value):
        names = [f.name for f in fields(value) if f.init] if is_dataclass(value) else value._fields
        return built(kind, **{name: getattr(value, name) for name in names})
    if isinstance(value, xr.DataArray):
        is_named = value.dims == ("sample",) and "sample" in value.coords
        return encode(value.to_series() if is_named else value.values, option)
    if isinstance(value, pd.DataFrame):
        cells = [_array(column) for _, column in value.items()]
        return built("frame", cells=cells, index=value.index, columns=value.columns)
    if isinstance(value, pd.Series):
        return built("series", data=_array(value), index=value.index, name=value.name)
    if isinstance(value, pd.Index):
        levels = [_array(value.get_level_values(i)) for i in range(value.nlevels)]
        return built("index", levels=levels, names=value.names)
    if isinstance(value, np.ndarray | pd.api.extensions.ExtensionArray):
        array = _array(value)
        return built(
            "array", values=array.ravel().tolist(), dtype=array.dtype.str, shape=array.shape
        )
    if isinstance(value, Mapping):
        return built("dict", items=[list(item) for item in value.items()])
    if isinstance(value, tuple):
        return built("tuple", items=list(value))
    if isinstance(value, Iterable):
        return [encode(item, option) for item in value]
    if pd.api.types.is_scalar(value):  # a date, an interval or a missing value
        return as_text(value)
    raise InputError(
        f"A job cannot take a {kind} in {option}. Give names, numbers, paths, lists or tables."
    )


def decode(value: Any) -> Any:
    if isinstance(value, list):
        return [decode(item) for item in value]
    if isinstance(value, dict):
        ((kind, parts),) = value.items()
        return _BUILDERS[kind](**{name: decode(part) for name, part in parts.items()})
    return value


def _array(values: Any) -> np.ndarray:
    """Plain numbers keep their type. Everything else is a cell, as the readers see it."""
    is_plain = isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf"
    return np.asarray(values, dtype=None if is_plain else object)
