"""Writes a cohort to zarr a block of genes at a time, and describes a store."""

import os
import tempfile
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import xarray as xr
import zarr
from zarr.codecs import BloscCodec, Crc32cCodec

from quiredist.cohort.dataset import (
    PROBE,
    PROBE_VALUES,
    REPEATED_KEY,
    annotation_names,
    cohort_frame,
)
from quiredist.cohort.gene_source import GeneSource, gene_source
from quiredist.cohort.preparation.probes import measured
from quiredist.cohort.reading.orient import stream_genes
from quiredist.cohort.reading.read import read
from quiredist.cohort.reading.sample_columns import without_sample_columns
from quiredist.cohort.reading.sources import resolved
from quiredist.cohort.sheet import SheetLike, read_sheet, typed
from quiredist.cohort.stored import IMPORT_KEY, is_store, open_store, zarr_store
from quiredist.errors import InputError
from quiredist.io.names import as_text, column_key, listing
from quiredist.io.s3 import is_s3
from quiredist.io.storage import full_address, is_occupied, move_folder, remove_all
from quiredist.io.text import locate

_VALUES_PER_CHUNK = 2**19
MAX_GENES_PER_CHUNK = 1024
_WRITER_KEY = "written_by"  # set first, so that even an unfinished store is known as ours


def import_cohort(
    source: Any,
    out: str | os.PathLike[str],
    samples: SheetLike | None = None,
    overwrite: bool = False,
    *,
    label: str | None = None,
    layer: str | None = None,
    probes: Any = None,
    where: str | None = None,
) -> xr.Dataset:
    """Write anything that `read` takes to a store at a path or URL, and open that store.

    A file is streamed, so it may be larger than memory. On an error `out` stays as it was.
    """
    address = os.fspath(out)
    with (
        _new_store(address, overwrite) as group,
        resolved(source, layer, probes, load=False) as (source, probes),
    ):
        if not isinstance(source, str | os.PathLike) or is_store(os.fspath(source)):
            frame = _write_cohort(read(source, samples, probes=probes, where=where), group)
        elif probes is None and where is None:
            frame = _write_file(os.fspath(source), samples, group, label)
        else:  # choosing needs the whole matrix, which may not fit in memory
            with tempfile.TemporaryDirectory() as scratch:
                whole = import_cohort(source, f"{scratch}/whole.zarr", samples, label=label)
                frame = _write_cohort(read(whole, probes=probes, where=where), group)
        frame.drop_attrs().to_zarr(group.store, mode="a", consolidated=False)
        attrs = {**frame.attrs, _WRITER_KEY: "quiredist"}
        if named := sorted(str(name) for name in frame.coords if name not in frame.dims):
            attrs["coordinates"] = " ".join(named)
        group.attrs.put({_WRITER_KEY: "quiredist"})  # xarray has just replaced them
    # The format version comes last and marks the store as whole: object stores cannot rename.
    zarr.open_group(zarr_store(address), mode="r+").attrs.put(attrs)
    return open_store(address)


@contextmanager
def _new_store(address: str, overwrite: bool) -> Iterator[zarr.Group]:
    """A group that ends up at `address`, or leaves no trace if filling it fails."""
    address = full_address(address).rstrip("/")
    files, path = locate(address)
    replacing = is_occupied(files, path)
    if replacing and not _is_ours(address):
        raise InputError(f"{address} exists and is not a cohort store. Choose another --out.")
    if replacing and not overwrite:
        raise InputError(f"{address} exists. Choose another --out, or pass --overwrite.")
    if replacing and (others := _foreign_files(address)):
        raise InputError(f"{address} also holds {listing(others)}. Move that out of it first.")
    suffix = f".partial-{uuid.uuid4().hex[:8]}" if replacing else ""
    if is_s3(files) and not replacing:
        remove_all(files, path)  # the empty folders of a deleted store would pass for arrays
    try:
        yield zarr.create_group(zarr_store(address + suffix), attributes={_WRITER_KEY: "quiredist"})
    except BaseException as error:
        with suppress(OSError):
            remove_all(files, path + suffix)
        if isinstance(error, OSError):
            raise InputError(
                f"Cannot write {address}: {error}. Choose a writable --out with enough space."
            ) from error
        raise
    if replacing:
        remove_all(files, path)
        move_folder(files, path + suffix, path)


def _is_ours(address: str) -> bool:
    try:
        return (
            zarr.open_group(zarr_store(address, True), mode="r").attrs.get(_WRITER_KEY)
            == "quiredist"
        )
    except (OSError, ValueError):
        return False


def _foreign_files(address: str) -> list[str]:
    """What someone put into a store's folder, beside its arrays."""
    files, path = locate(address)
    names = {entry.rstrip("/").rpartition("/")[2] for entry in files.ls(path, detail=False)}
    return sorted(
        name
        for name in names - {"zarr.json"}
        if not name.startswith(".")
        and not is_store(f"{address}/{name}")
        and (not is_s3(files) or is_occupied(files, f"{path}/{name}"))
    )


def _write_file(
    address: str, samples: SheetLike | None, group: zarr.Group, label: str | None
) -> xr.Dataset:
    genes: list[str] = []
    with stream_genes(address, None if samples is None else read_sheet(samples), label) as stream:
        writer = _ExpressionWriter(group, len(stream.samples), np.dtype(np.float64))
        for block in stream.blocks:
            genes += block.names
            writer.add(block.values)
    writer.flush()
    return cohort_frame(
        stream.samples,
        genes,
        stream.annotations,
        lambda at: np.asarray(writer.array.oindex[:, np.array(at)]),
    )


def _write_cohort(cohort: xr.Dataset, group: zarr.Group) -> xr.Dataset:
    size, dtype = cohort.sizes["sample"], cohort["expression"].dtype
    _copy(gene_source(cohort), _ExpressionWriter(group, size, dtype))
    if PROBE_VALUES in cohort:
        _copy(measured(cohort).source, _ExpressionWriter(group, size, dtype, PROBE_VALUES, PROBE))
        cohort = cohort.drop_vars(PROBE_VALUES)
    frame = cohort.drop_vars(["expression", *annotation_names(cohort)]).drop_encoding()
    for name in annotation_names(cohort):
        values = typed(as_text(cell) for cell in cohort[name].values)
        frame.coords[column_key(name)] = ("sample", values)
    return frame


def _copy(source: GeneSource, writer: "_ExpressionWriter") -> None:
    for _, values in source.blocks(np.arange(source.n_genes)):
        writer.add(values)
    writer.flush()


class _ExpressionWriter:
    """Collects blocks of any size into whole chunks, so that each chunk is written once."""

    def __init__(
        self,
        group: zarr.Group,
        n_samples: int,
        dtype: np.dtype,
        name: str = "expression",
        dim: str = "gene",
    ) -> None:
        # A power of two, so that the usual tile sizes start on a chunk's edge.
        fitting = max(1, _VALUES_PER_CHUNK // n_samples)
        n_genes = min(MAX_GENES_PER_CHUNK, 1 << (fitting.bit_length() - 1))
        self.array = group.create_array(
            name,
            shape=(n_samples, 0),
            chunks=(n_samples, n_genes),
            dtype=dtype,
            fill_value=np.nan,
            compressors=[BloscCodec(cname="lz4", clevel=1, shuffle="noshuffle"), Crc32cCodec()],
            dimension_names=("sample", dim),
            attributes={IMPORT_KEY: uuid.uuid4().hex},
            config={"write_empty_chunks": True},
        )
        self.pending = np.empty((n_samples, n_genes), dtype)
        self.filled = 0

    def add(self, genes: np.ndarray) -> None:
        """Append an array [gene, sample]."""
        while len(genes):
            taken = min(len(genes), self.pending.shape[1] - self.filled)
            self.pending[:, self.filled : self.filled + taken] = genes[:taken].T
            self.filled += taken
            genes = genes[taken:]
            if self.filled == self.pending.shape[1]:
                self.flush()

    def flush(self) -> None:
        if self.filled:
            self.array.append(self.pending[:, : self.filled], axis=1)
        self.filled = 0


def describe_store(path: str | os.PathLike[str]) -> str:
    """What a store holds, in a few lines. Reads no gene's values."""
    cohort = without_sample_columns(open_store(os.fspath(path)))
    lines = [
        f"{os.fspath(path)}: cohort of {cohort.sizes['sample']:,} samples × "
        f"{cohort.sizes['gene']:,} genes ({cohort['expression'].dtype})"
    ]
    if PROBE_VALUES in cohort:
        lines.append(f"The genes come from {cohort.sizes[PROBE]:,} probes, which it also holds")
    if n_repeated := cohort.attrs.get(REPEATED_KEY):
        lines.append(f"{n_repeated:,} genes share a name and are numbered NAME#1, NAME#2")
    names = annotation_names(cohort)
    lines.append("Annotations:" if names else "No annotations: add a sheet with --samples.")
    lines += [f"  {name}: {_describe_column(cohort[name].values)}" for name in names]
    return "\n".join(lines)


def _describe_column(values: np.ndarray) -> str:
    counts = Counter(as_text(value) for value in values)
    missing = counts.pop("", 0)
    if len(counts) <= 8:
        parts = [f"{value} ({n:,})" for value, n in sorted(counts.items())]
    elif values.dtype.kind in "iuf":
        parts = [f"numbers from {np.nanmin(values):g} to {np.nanmax(values):g}"]
    else:
        parts = [f"{len(counts):,} different values"]
    return ", ".join([*parts, f"{missing:,} missing"] if missing else parts)
