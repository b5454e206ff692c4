import numpy as np
import pandas as pd
import pytest
from scipy import stats

import quiredist as qd
from quiredist.cli.main import main
from quiredist.cohort.store import import_cohort
from quiredist.results import biology as caveats
from quiredist.results.biology import STRONGEST, model_genes
from quiredist.runs.folder import ResultFolder

GENES = [f"G{i}" for i in range(40)]
SETS = {"=first": GENES[:6], "second": GENES[4:30]}
LABELS = np.arange(60) % 2


@pytest.fixture
def matrix():
    values = np.random.default_rng(0).normal(size=(60, 40))
    values[:, 0] = abs(values[:, 0]) * np.sign(values[:, 1]) * (2 * LABELS - 1)
    values[:, 2] += 3 * LABELS
    return pd.DataFrame(values, [f"s{i}" for i in range(60)], GENES)


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sets.gmt").write_text(
        "".join("\t".join([name, "about", *genes]) + "\n" for name, genes in SETS.items())
    )
    (tmp_path / "list.txt").write_text("Gene symbol\nG0\nG1\nG2\nG3\n")
    (tmp_path / "all.txt").write_text("gene\n" + "\n".join(GENES))
    return tmp_path


def command(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(["enrich", *arguments])
    return stop.value.code


def test_every_form_of_background_gives_the_same_table(here, matrix):
    matrix.T.to_csv("rows.tsv.gz", sep="\t")
    matrix.T.to_csv("spaces.txt", sep=" ", index_label="gene")
    matrix.to_csv("columns.csv")
    matrix.T.to_parquet("rows.parquet")
    import_cohort("rows.tsv.gz", "store.zarr")
    (here / "line.txt").write_text(", ".join(GENES))
    (here / "titled.txt").write_text("\n".join(["Our panel", "", "Symbol", *GENES]))
    pd.DataFrame({"x": GENES}).to_csv("from_r.csv", index=False, quoting=1)
    expected = qd.enrich(GENES[:4], "sets.gmt", background=GENES)
    assert expected["p_value"].tolist() == [stats.hypergeom.sf(3, 40, 6, 4)]
    files = ["all.txt", "line.txt", "from_r.csv", "rows.tsv.gz", "spaces.txt", "columns.csv"]
    objects = [matrix, matrix.columns, set(GENES), qd.read(matrix), pd.DataFrame({"g": GENES})]
    for background in [*files, "titled.txt", "rows.parquet", here / "store.zarr", *objects]:
        found = qd.enrich("list.txt", "sets.gmt", background=background)
        pd.testing.assert_frame_equal(found, expected, obj=str(background))


def test_the_command_writes_a_folder_or_a_file_and_keeps_other_results(here, capsys):
    given = ["--groups", "sets.gmt", "--background", "all.txt", "--out"]
    for out in ("out", "out", "out.csv", "out.csv"):
        assert command("list.txt", *given, out) == 0
    assert "1 of 2 sets enriched" in capsys.readouterr().out
    assert ResultFolder("out").read_tables()["enrichment.tsv"]["set"].tolist() == ["=first"]
    assert pd.read_csv("out.csv")["set"].tolist() == ["'=first"]
    for out in ("out", "out.csv"):
        assert command("all.txt", *given, out) == 1
        assert command("all.txt", *given, out, "--overwrite") == 0
    assert command("list.txt", *given, "all.txt", "--overwrite") == 1
    assert (here / "all.txt").read_text().split() == ["gene", *GENES]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("list.txt --groups sets.gmt", "Give --background"),
        ("list.txt --background all.txt", "--groups"),
        ("list.txt --groups sets.gmt --background absent.txt", "no such file"),
        ("list.txt --groups sets.gmt --background all.txt --disease-genes all.txt", "of a scan"),
        (". --groups sets.gmt", "no result folder"),
    ],
)
def test_mistakes_get_a_message(here, capsys, arguments, message):
    assert command(*arguments.split()) == 1
    assert message in capsys.readouterr().err


@pytest.mark.slow
def test_a_scan_brings_its_background_and_is_never_replaced(here, matrix):
    result = qd.scan(matrix, LABELS, top=20, out="scan", workers=1, progress=False)
    table = qd.enrich("scan", SETS, network=[("G1", "G0")], disease_genes=["G0"], out="out")
    pd.testing.assert_frame_equal(table, qd.enrich(result, SETS))
    assert table.loc[0, ["list", "genes", "background_size"]].tolist() == ["pairs", "G0,G1", 40]
    marks = ResultFolder("out").read_tables()["pair_marks.tsv"]
    assert marks["known_edge"].tolist() == [True] + [False] * 19
    assert qd.enrich(["G0"], SETS, background="scan")["background_size"].tolist() == [40]
    with pytest.raises(qd.InputError, match="a folder of its own"):
        qd.enrich("scan", SETS, out="scan", overwrite=True)
    assert ResultFolder("scan").run()["command"] == "scan"

    chosen = qd.scan(matrix, LABELS, top=20, genes=["G0"], workers=1, progress=False)
    assert set(qd.enrich(chosen, SETS)["caveat"]) == {caveats.PRESELECTED}


@pytest.mark.parametrize(("groups", "caveat"), [(SETS, caveats.BY_CONSTRUCTION), (None, "")])
def test_a_fit_is_circular_only_if_it_had_gene_sets(here, matrix, groups, caveat):
    fitted = qd.fit(matrix, LABELS, groups=groups, method="ogl", resamples=0, out="fit", workers=1)
    table = qd.enrich("fit", SETS)
    assert set(table["caveat"]) == {caveat}
    assert set(table["list_size"]) == {fitted.terms["gene_a"].nunique()}


def test_a_dense_model_is_stood_for_by_its_strongest_genes():
    genes = [f"G{i}" for i in range(300)]
    terms = pd.DataFrame({"gene_a": genes, "gene_b": "", "weight": -np.arange(300.0)})
    assert model_genes(terms, 300) == genes[::-1][:STRONGEST]
    assert model_genes(terms, 1000) == genes[::-1]
