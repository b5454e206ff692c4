import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import quiredist as qd


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(
    ("make", "use"),
    [
        (lambda: qd.QuireClassifier(groups={"set": ["g0", "g1"]}, m=3), "predict_proba"),
        (lambda: qd.InteractionLasso(workers=1), "predict"),
        (lambda: qd.OverlappingGroupLasso([["g0", "g1"]]), "predict"),
        (lambda: qd.FSelector(2), "transform"),
    ],
)
def test_an_anndata_gives_what_its_table_gives(make, use, layout):
    anndata = pytest.importorskip("anndata")
    x = np.random.default_rng(0).poisson(2, (30, 6)).astype(float)
    y, genes = (x[:, 0] > 2).astype(int), [f"g{g}" for g in range(6)]
    table, data = pd.DataFrame(x, columns=genes), anndata.AnnData(layout(x))
    data.var_names = genes
    fitted = make().fit(data, y)
    assert fitted.feature_names_in_.tolist() == genes
    np.testing.assert_allclose(
        getattr(fitted, use)(data), getattr(make().fit(table, y), use)(table)
    )
