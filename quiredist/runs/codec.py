"""Values as MessagePack. Unlike pickle, reading runs no code and makes only listed classes."""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import msgpack
import numpy as np

_CONTAINERS: dict[str, type] = {kind.__name__: kind for kind in (tuple, set)}
_BUILDERS: dict[str, Callable[..., Any]] = {"range": range, "slice": slice}
_RECORDS: dict[str, Any] = {}


class Built(NamedTuple):
    """Stands for what a `storable` builder makes of the parts."""

    builder: str
    parts: Sequence[Any]


def storable(*classes: type, **builders: Callable[..., Any]) -> None:
    """Allow named tuples, classes whose attributes are all there is to them, and builders."""
    _BUILDERS.update(builders)
    _RECORDS.update({kind.__name__: kind for kind in classes})


def encode(value: Any, simplified: Callable[[Any], Any] | None = None) -> bytes:
    """`simplified` gives something storable for a value that is not."""
    return msgpack.packb(value, default=partial(_taken_apart, simplified), strict_types=True)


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


def _taken_apart(simplified: Callable[[Any], Any] | None, value: Any) -> Any:
    name = type(value).__name__
    parts: Any
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        name = "array" if isinstance(value, np.ndarray) else "scalar"
        order: Any = "F" if value.flags.fnc else "C"  # BLAS rounds differently for the two
        parts = [value.dtype.str, value.shape, order, value.tobytes(order)]
    elif type(value) in _CONTAINERS.values():
        parts = list(value)
    elif isinstance(value, Built):
        name, parts = value.builder, list(value.parts)
    elif isinstance(value, range | slice):
        parts = [value.start, value.stop, value.step]
    elif _RECORDS.get(name) is type(value):
        parts = list(value) if isinstance(value, tuple) else vars(value)
    elif simplified:
        simpler = simplified(value)  # MessagePack asks only once for each value
        return simpler if type(simpler) in (str, list, dict) else _taken_apart(simplified, simpler)
    else:
        raise TypeError(f"A checkpoint cannot hold a {name}.")
    return msgpack.ExtType(0, encode([name, parts], simplified))


def _put_together(name: str, parts: Any) -> Any:
    if name in ("array", "scalar"):
        dtype, shape, order, data = parts
        array = np.frombuffer(data, dtype).reshape(shape, order=order).copy(order)
        return array if name == "array" else array[()]
    if name in _BUILDERS:
        return _BUILDERS[name](*parts)
    if name in _CONTAINERS:
        return _CONTAINERS[name](parts)
    if issubclass(kind := _RECORDS[name], tuple):
        return kind(*parts)
    record = object.__new__(kind)
    vars(record).update(parts)
    return record
