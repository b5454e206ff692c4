"""What released versions wrote still opens, whole, and predicts the same."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import quiredist as qd
from quiredist.cli.main import main

MODELS = ("run", "fit-counts", "fit-mic-svc", "fit-quire+synergy")


@pytest.fixture(params=["0.2.0"])
def released(request, tmp_path):
    return shutil.copytree(Path(__file__).parent / "released" / request.param, tmp_path / "old")


@pytest.mark.parametrize("name", MODELS)
def test_models_predict_the_same(released, name):
    data = released / ("counts.tsv" if name == "fit-counts" else "expression.tsv")
    expected = pd.read_table(released / f"predicted-{name}.tsv")
    for model in (
        released / name,
        released / name / "model.json",
        qd.job(released / name).result(),
    ):
        found = qd.predict(getattr(model, "fit", model), data)
        pd.testing.assert_frame_equal(found, expected, rtol=1e-7, check_dtype=False)


def test_stores_hold_what_was_imported(released):
    table = qd.read(released / "expression.tsv", released / "samples.tsv")
    plain, with_probes = qd.read(released / "cohort.zarr"), qd.read(released / "probes.zarr")
    assert set(plain.variables) == set(table.variables)
    for name in table.variables:
        np.testing.assert_array_equal(plain[name].values.tolist(), table[name].values.tolist())
    probes = with_probes["probe_expression"].to_pandas()
    remade = qd.read(probes, probes=released / "probes.tsv")
    for name in ("expression", "gene", "chosen_probe"):
        assert with_probes[name].values.tolist() == remade[name].values.tolist()
    assert len(qd.scan(with_probes, "class", progress=False).pairs)


@pytest.mark.slow
@pytest.mark.parametrize("name", [*MODELS, "scan", "run/evaluate"])
def test_result_folders_load_and_are_reported(released, name, capsys):
    assert repr(qd.job(released / name).result())
    with pytest.raises(SystemExit, check=lambda exit: not exit.code):
        main(["info", str(released / name)])
    assert "results of" in capsys.readouterr().out
    assert "quiredist 0.2.0" in Path(qd.write_report(released / name)).read_text()


def test_a_scan_is_what_it_was(released):
    old = qd.job(released / "scan").result()
    new = qd.scan(released / "cohort.zarr", "class", top=len(old.pairs), progress=False)
    columns = ["gene_a", "gene_b", "score", "p_value", "q_value", "finding"]
    pd.testing.assert_frame_equal(new.pairs[columns], old.pairs[columns], rtol=1e-7)
    genes = old.genes["gene"].tolist()
    assert len(qd.enrich(released / "run", {"all": genes[::2]}))
