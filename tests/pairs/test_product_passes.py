from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from quiredist.engine import runner as runner_module
from quiredist.engine.launch import open_runner
from quiredist.pairs.product_passes import tile_mapper
from quiredist.solvers.lasso import search as products_search
from quiredist.solvers.lasso.path import lasso_path
from quiredist.solvers.products import FORMS, ProductDesign
from tests.solvers.naive_lasso import cohort


def fit(form, map_tiles=None):
    x, y = cohort(n_genes=60)
    return lasso_path(ProductDesign(x, form=form), y, ratios=[0.6, 0.5, 0.3], map_tiles=map_tiles)


@pytest.mark.parametrize("on_cluster", [False, True])
def test_fits_side_by_side_equal_those_on_one_tile(on_cluster, request, monkeypatch):
    expected = [fit(form) for form in FORMS]
    monkeypatch.setattr(products_search, "TILE_SIDE", 32)
    where = {"client": request.getfixturevalue("dask_client")} if on_cluster else {"workers": 2}
    with open_runner(**where) as runner, ThreadPoolExecutor(2) as drivers:
        paths = list(drivers.map(fit, FORMS, [tile_mapper(runner)] * 2))
    for path, other in zip(paths, expected, strict=True):
        np.testing.assert_array_equal(path.terms.pairs, other.terms.pairs)
        np.testing.assert_array_equal(path.weights, other.weights)


def test_the_matrix_is_shared_once_and_passes_show_no_progress(monkeypatch):
    monkeypatch.setattr(products_search, "TILE_SIDE", 32)
    shared, shown, meter = [], [], runner_module.progress_meter
    monkeypatch.setattr(runner_module.Runner, "share", lambda _, x: shared.append(x) or x)
    monkeypatch.setattr(runner_module, "progress_meter", lambda *a: shown.append(a[2]) or meter(*a))
    with open_runner(workers=1, progress=True) as runner:
        fit("raw", tile_mapper(runner))
        assert runner.progress
    assert len(shared) == 1
    assert len(shown) > 1
    assert not any(shown)
