"""Values as MessagePack. Unlike pickle, reading runs no code and makes only listed classes."""

import hashlib
from typing import Any

import msgpack
import numpy as np

_CONTAINERS: dict[str, type] = {kind.__name__: kind for kind in (tuple, set)}
_SPANS: dict[str, type] = {kind.__name__: kind for kind in (range, slice)}
_RECORDS: dict[str, Any] = {}


def storable(*classes: type) -> None:
    """Allow named tuples, and classes whose attributes are all there is to them."""
    _RECORDS.update({kind.__name__: kind for kind in classes})


def encode(value: Any) -> bytes:
    return msgpack.packb(value, default=_taken_apart, strict_types=True)


def decode(data: bytes) -> Any:
    return msgpack.unpackb(
        data, ext_hook=lambda _, inner: _put_together(*decode(inner)), strict_map_key=False
    )


def fingerprint(*values: Any) -> str:
    """A name for what is computed from `values`. Arrays among them are hashed in place."""
    digest = hashlib.sha256()
    for value in values:
        if isinstance(value, np.ndarray):
            digest.update(encode([value.dtype.str, value.shape]))
            digest.update(np.ascontiguousarray(value).data)
        else:
            digest.update(encode(value))
    return digest.hexdigest()[:32]


def _taken_apart(value: Any) -> msgpack.ExtType:
    name = type(value).__name__
    parts: Any
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        name = "array" if isinstance(value, np.ndarray) else "scalar"
        order: Any = "F" if value.flags.fnc else "C"  # BLAS rounds differently for the two
        parts = [value.dtype.str, value.shape, order, value.tobytes(order)]
    elif type(value) in _CONTAINERS.values():
        parts = list(value)
    elif type(value) in _SPANS.values():
        parts = [value.start, value.stop, value.step]
    elif _RECORDS.get(name) is type(value):
        parts = list(value) if isinstance(value, tuple) else vars(value)
    else:
        raise TypeError(f"A checkpoint cannot hold a {name}.")
    return msgpack.ExtType(0, encode([name, parts]))


def _put_together(name: str, parts: Any) -> Any:
    if name in ("array", "scalar"):
        dtype, shape, order, data = parts
        array = np.frombuffer(data, dtype).reshape(shape, order=order).copy(order)
        return array if name == "array" else array[()]
    if name in _CONTAINERS:
        return _CONTAINERS[name](parts)
    if name in _SPANS:
        return _SPANS[name](*parts)
    if issubclass(kind := _RECORDS[name], tuple):
        return kind(*parts)
    record = object.__new__(kind)
    vars(record).update(parts)
    return record
