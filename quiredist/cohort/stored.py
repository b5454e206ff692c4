"""Opens a store lazily, and recognises cohorts whose values are still the store's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from quiredist.cohort.dataset import DIMS, FORMAT_VERSION, PROBE, PROBE_VALUES, VERSION_KEY
from quiredist.errors import InputError
from quiredist.io.s3 import is_s3
from quiredist.io.storage import full_address
from quiredist.io.text import locate

IMPORT_KEY = "import_id"
Selection = slice | np.ndarray


class LazyExpression(BackendArray):
    """Values [sample, gene] that become an array only a block at a time."""

    shape: tuple[int, ...]

    def read(self, key: tuple[Any, ...]) -> np.ndarray:
        raise NotImplementedError

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.OUTER, self.read
        )


class StoredExpression(LazyExpression):
    """The expression array of a store, by address. It holds no values and no open file."""

    def __init__(self, address: str, name: str = "expression") -> None:
        self.address, self.name = address, name
        array = self._open()
        self.shape, self.dtype = array.shape, array.dtype
        self.import_id = array.attrs.get(IMPORT_KEY)

    def _open(self) -> Any:
        import zarr  # slow to import, and a table needs none of it

        return zarr.open_array(
            zarr_store(self.address, True), path=self.name, mode="r", zarr_format=3
        )

    def read(self, key: tuple[Any, ...]) -> np.ndarray:
        try:
            array = self._open()
            values = np.asarray(array.oindex[key])
        except (OSError, RuntimeError, ValueError) as error:
            raise _damaged(self.address, error) from error
        if array.attrs.get(IMPORT_KEY) != self.import_id:
            raise InputError(f"{self.address} was replaced after it was opened. Read it again.")
        return values


@dataclass(frozen=True, eq=False)
class StoreView:
    expression: LazyExpression
    samples: Selection
    genes: Selection


def _damaged(address: str, error: Exception) -> InputError:
    return InputError(f"{address}: not a readable store ({error}). Import the data again.")


def is_store(address: str) -> bool:
    files, path = locate(address)
    return files.isfile(f"{path.rstrip('/')}/zarr.json")


def zarr_store(address: str, read_only: bool = False) -> Any:
    """What zarr is to open. Its own S3 client would remember listings and never be closed."""
    from fsspec.implementations.asyn_wrapper import AsyncFileSystemWrapper
    from zarr.storage import FsspecStore

    files, path = locate(address)
    if not is_s3(files):
        return full_address(address)
    return FsspecStore(AsyncFileSystemWrapper(files, asynchronous=True), read_only, path)


def open_store(address: str) -> xr.Dataset:
    """The cohort in a store. Names and annotations are loaded, expression is not."""
    try:
        cohort = xr.open_zarr(zarr_store(address, True), consolidated=False, chunks=None)
        for coordinate in cohort.coords.values():
            coordinate.load()
    except (OSError, RuntimeError, ValueError, KeyError) as error:
        raise _damaged(address, error) from error
    version = cohort.attrs.get(VERSION_KEY)
    if version is None or "expression" not in cohort:
        raise InputError(
            f"{address}: not a cohort store, or its import did not finish. "
            "Make one with `quiredist import`."
        )
    if version != FORMAT_VERSION:
        raise InputError(
            f"{address} has format version {version}, and this quiredist reads version "
            f"{FORMAT_VERSION}. Upgrade quiredist."
        )
    # A cohort that other code saved transposed or packed is left to xarray to decode.
    encoding = cohort["expression"].encoding
    packed = np.dtype(encoding["dtype"]).kind != "f" or not all(
        np.isnan(encoding.get(key, np.nan)).all()
        for key in ("scale_factor", "add_offset", "_FillValue", "missing_value")
    )
    if packed or cohort["expression"].dims != DIMS:
        return cohort
    if PROBE_VALUES in cohort:
        probes = StoredExpression(full_address(address), PROBE_VALUES)
        cohort[PROBE_VALUES] = lazy_variable(probes, ("sample", PROBE))
    stored = lazy_variable(StoredExpression(full_address(address)))
    return cohort.drop_encoding().assign(expression=stored)


def lazy_variable(expression: LazyExpression, dims: tuple[str, str] = DIMS) -> xr.Variable:
    lazy: Any = indexing.LazilyIndexedArray(expression)
    # The wrappers that xarray puts on any opened file: edits go to a copy in memory.
    data = indexing.MemoryCachedArray(indexing.CopyOnWriteArray(lazy))
    return xr.Variable(dims, data)


def store_view(cohort: xr.Dataset) -> StoreView | None:
    """Which part of which store a cohort shows, or None if its values may differ from it.

    The answer comes from the lazy array itself and not from attributes, which outlive edits.
    Computing, assigning or loading replaces that array with one in memory.
    """
    variable = cohort["expression"].variable
    data: Any = variable._data
    while isinstance(data, indexing.MemoryCachedArray | indexing.CopyOnWriteArray):
        data = data.array
    if variable.dims != DIMS or not isinstance(data, indexing.LazilyIndexedArray):
        return None
    if not isinstance(data.array, LazyExpression):
        return None
    samples: Any
    genes: Any
    samples, genes = data.key.tuple
    return StoreView(data.array, samples, genes)
