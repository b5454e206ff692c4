"""Labels, patients and sample numbers that lie in the matrix itself."""

import numpy as np
import pandas as pd
import pytest

import quiredist as qd
from quiredist.cohort.labels import labelled
from quiredist.cohort.store import import_cohort

GENES = ["2", "7157", "4609", "1956"]  # Entrez numbers, one of which also numbers a sample
SAMPLES = pd.Index([str(i) for i in range(1, 41)], name="sample")
Y = pd.Series([0, 0, 1, 1] * 10, SAMPLES, name="relapse")
X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 4)), SAMPLES, GENES).add(Y, axis=0)
TABLE = X.round(3).assign(relapse=Y, patient_id=np.arange(40) // 2, site=["a", "b"] * 20)
QUICK = {"progress": False, "workers": 1}


def test_a_dataframe_keeps_patients_together_as_its_file_does(tmp_path):
    TABLE.to_csv(path := tmp_path / "table.csv")
    from_frame, from_file = (
        qd.evaluate(data, "relapse", methods=["ridge"], repeats=1, folds=3, **QUICK)
        for data in (TABLE, path)
    )
    assert (from_frame.counts["patients"], from_frame.counts["genes"]) == (20, 4)
    pd.testing.assert_frame_equal(from_frame.predictions, from_file.predictions)


@pytest.mark.parametrize("given", ["series", "sheet", "row", "store"])
def test_a_copy_of_the_label_is_no_gene(given, tmp_path):
    data, label, sheet = X.assign(Relapse=1 - Y), "relapse", Y.to_frame()
    if given == "series":
        label, sheet = Y, None
    elif given == "row":
        data.T.to_csv(data := tmp_path / "table.csv")
    elif given == "store":
        import_cohort(data, data := str(tmp_path / "cohort.zarr"), sheet)
    result = qd.fit(qd.read(data, sheet), label, method="ridge", resamples=0, **QUICK)
    assert sorted(result.terms["gene_a"]) == sorted(GENES)


def test_a_gene_may_share_the_name_of_the_label():
    cohort = qd.read(X.rename(columns={"2": "ERBB2"}), Y.rename("ERBB2").to_frame())
    assert "ERBB2" in labelled(cohort, "ERBB2").cohort["gene"]


def test_predict_takes_the_table_of_the_training(tmp_path):
    TABLE.to_csv(path := tmp_path / "table.csv")
    model = qd.fit(TABLE, "relapse", method="ridge", resamples=0, **QUICK)
    for data in (TABLE, path):
        pd.testing.assert_frame_equal(qd.predict(model, data), qd.predict(model, TABLE[GENES]))
    pd.testing.assert_frame_equal(
        qd.predict(model, TABLE.drop(columns="2"), missing="impute"),
        qd.predict(model, TABLE.assign(**{"2": np.nan}), missing="impute"),
    )


def test_a_column_that_was_read_as_a_gene_is_named_as_one():
    with pytest.raises(qd.InputError, match="'family' is read as a gene"):
        qd.fit(TABLE.assign(family=np.arange(40) // 4), "relapse", patients="family", **QUICK)
