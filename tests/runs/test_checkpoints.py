import pickle
from typing import NamedTuple

import fsspec
import msgpack
import numpy as np
import pytest

from quiredist.runs.checkpoints import CheckpointFiles
from quiredist.runs.codec import decode, encode, fingerprint, storable


class Listed(NamedTuple):
    values: np.ndarray


@pytest.mark.parametrize(
    "value",
    [
        {("lasso", 1, 2): [None, True, 0.1, -np.inf, "é"], 3: {(1, -1)}},
        [range(2, 9), slice(0, 4), np.float32(0.1), np.int64(7), np.str_("a")],
        np.asfortranarray(np.arange(6.0).reshape(2, 3)),
        np.empty((0, 2), np.int32),
        Listed(np.array(["ab", "c"])),
    ],
)
def test_values_come_back_exactly(value):
    storable(Listed)
    back = decode(encode(value))
    assert repr(back) == repr(value)
    if isinstance(value, np.ndarray):
        assert (back.flags.fnc, back.flags.writeable) == (value.flags.fnc, True)


def test_only_listed_classes_are_written_or_made():
    for value in (pickle.PickleError(), np.array([{}])):
        with pytest.raises(TypeError, match="cannot hold"):
            encode(value)
    with pytest.raises(KeyError):
        decode(msgpack.packb(msgpack.ExtType(0, encode(["PickleError", {}]))))


def test_fingerprints_follow_values_shapes_and_types_but_not_memory_order():
    x = np.arange(6).reshape(2, 3)
    assert fingerprint(x, 1) == fingerprint(np.asfortranarray(x), 1)
    others = [(x, 1), (x, 2), (x + 1, 1), (x.reshape(3, 2), 1), (x.view(float), 1)]
    assert len({fingerprint(*each) for each in others}) == len(others)


@pytest.mark.parametrize("scheme", ["file", "memory"])
def test_two_files_stay_and_a_damaged_one_gives_way(scheme, tmp_path, caplog):
    url = f"{scheme}://{tmp_path}/checkpoints"
    files = CheckpointFiles(url)
    assert files.newest() is None
    for number in range(12):
        files.add(b"state %d" % number)
    storage = fsspec.url_to_fs(url)[0]
    _, newer = sorted(storage.ls(url, False))
    assert CheckpointFiles(url).newest() == b"state 11"
    storage.pipe_file(newer, b"state 1")
    assert CheckpointFiles(url).newest() == b"state 10"
    assert "Checkpoint 12 is damaged" in caplog.text
    assert not storage.exists(newer)
