import pickle
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import quiredist as qd
from quiredist.cohort.gene_source import gene_source
from quiredist.cohort.store import import_cohort
from quiredist.errors import InputError
from tests.io import domain_files as files
from tests.io.domain_files import FRAME, LABELS, assert_is_the_frame

anndata = pytest.importorskip("anndata")
KINDS = [np.array, sparse.csr_matrix, sparse.csc_array]


@pytest.mark.parametrize("kind", KINDS)
def test_object_file_and_store_agree(tmp_path, kind):
    path = files.h5ad(tmp_path / "a.h5ad", FRAME, LABELS, kind)
    backed = anndata.read_h5ad(path, backed="r")
    for i, source in enumerate([path, files.anndata(FRAME, LABELS, kind), backed]):
        assert_is_the_frame(qd.read(source))
        assert_is_the_frame(import_cohort(source, tmp_path / f"{i}.zarr"))
    backed.file.close()


@pytest.mark.parametrize("kind", KINDS)
def test_any_selection_equals_that_of_the_dense_matrix(kind):
    cohort = qd.read(files.anndata(FRAME, LABELS, kind)[:, :])
    dense = qd.read(FRAME)["expression"]
    parts = [1, slice(None), slice(None, None, -1), slice(0, 0), [2, 0, 2], [1]]
    for part in ({"sample": s, "gene": g} for s in parts for g in parts):
        np.testing.assert_array_equal(cohort["expression"].isel(part), dense.isel(part))
    source = pickle.loads(pickle.dumps(gene_source(cohort.isel(sample=[3, 0]))))
    assert source.block(np.array([2, 0])).tolist() == [[0, -666], [4, 1.5]]


def test_layers_and_raw(tmp_path):
    data = files.anndata(FRAME, LABELS)
    data.raw = data.copy()
    data = data[:, :2].copy()
    data.layers["twice"] = sparse.csr_matrix(2 * data.X)
    data.write_h5ad(path := tmp_path / "a.h5ad")
    for source in (data, path):
        assert_is_the_frame(qd.read(source, layer="raw"))
        np.testing.assert_array_equal(qd.read(source, layer="twice")["expression"], 2 * data.X)
        with pytest.raises(InputError, match="'X', 'raw', 'twice'"):
            qd.read(source, layer="counts")
    with pytest.raises(InputError, match="Only AnnData"):
        qd.read(FRAME, layer="twice")


def test_a_sparse_matrix_is_never_dense_as_a_whole():
    matrix = sparse.eye_array(2000, 20000, format="csr")
    data = anndata.AnnData(matrix)
    qd.read(data[:2, :2])  # imports
    tracemalloc.start()
    source = gene_source(qd.read(data))
    total = sum(source.block(slice(i, i + 250)).sum() for i in range(0, 20000, 250))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 2000
    assert peak < 2000 * 20000 * 8 / 10


def test_workflows_take_a_layer():
    values = np.random.default_rng(0).poisson(2, (30, 5)).astype(float)
    frame = pd.DataFrame(values, [f"s{i}" for i in range(30)], list("abcde"))
    labels = ["x", "y"] * 15
    data = files.anndata(0 * frame, labels)
    data.layers["counts"] = sparse.csr_matrix(values)
    quiet = {"workers": 1, "progress": False}
    pd.testing.assert_frame_equal(
        qd.scan(data, "class", layer="counts", score="tsp", **quiet).pairs,
        qd.scan(frame, labels, score="tsp", **quiet).pairs,
    )
    fit = partial(qd.fit, method="ridge", resamples=0, **quiet)
    evaluate = partial(qd.evaluate, methods="ridge", repeats=1, folds=2, **quiet)
    pd.testing.assert_frame_equal(
        qd.predict(fit(data, "class", layer="counts").model, data, layer="counts"),
        qd.predict(fit(frame, labels).model, frame),
    )
    pd.testing.assert_frame_equal(
        evaluate(data, "class", layer="counts").predictions,
        evaluate(frame, labels).predictions,
    )


def test_damaged_files_are_refused(tmp_path):
    import h5py

    path = files.h5ad(tmp_path / "a.h5ad", FRAME, LABELS, sparse.csr_matrix)
    with h5py.File(path, "r+") as file:
        file["X/indices"][0] = 10**6
    with pytest.raises(InputError, match="corrupt"):
        qd.read(path)
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(InputError, match="truncated"):
        qd.read(path)
    h5py.File(path, "w").close()
    with pytest.raises(InputError, match="no matrix"):
        qd.read(path)


@pytest.mark.parametrize("kind", KINDS)
def test_infinite_values_are_refused(tmp_path, kind):
    path = files.h5ad(tmp_path / "a.h5ad", FRAME.replace(7.5, np.inf), LABELS, kind)
    with pytest.raises(InputError, match="'GSM3', gene 'NA'"):
        import_cohort(path, tmp_path / "a.zarr")
    assert not (tmp_path / "a.zarr").exists()
