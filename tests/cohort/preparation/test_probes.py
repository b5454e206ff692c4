import gzip

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import quiredist as qd
from quiredist.cohort.preparation.probe_map import read_probe_map
from quiredist.cohort.preparation.probes import measured
from quiredist.cohort.store import import_cohort
from quiredist.errors import InputError

PROBES = ["1_at", "2_at", "3_at", "4_at", "5_at", "6_at"]
GENES = ["TP53", "TP53", "MYC", "", "", ""]
ROWS = ["1_at\tTP53", "2_at\tTP53 /// TP53", "3_at\tMYC", "4_at\tA /// B", "5_at\t---"]
BODY = "".join(f"{row}\n" for row in ROWS)
WIDE = "".join(row.replace("\t", "\ta title, long\t") + "\t7\n" for row in ROWS)
TABLE = f"ID\tGene title\tGene symbol\tGene ID\n{WIDE}"
MAPS = {
    "two columns": f"probe\tsymbol\n{BODY}",
    "no header": BODY,
    "genes first": "".join("\t".join(row.split("\t")[::-1]) + "\n" for row in ROWS),
    "spreadsheet": "\ufeffMy map;;\r\n" + BODY.replace("\t", " ; ").replace("\n", ";\r\n"),
    "R": '"","id","SYMBOL"\n'
    + "".join(f'"{n}","{row}"\n'.replace("\t", '","') for n, row in enumerate(ROWS))
    + '"6","6_at",NA\n',
    "one row for each gene": "1_at,TP53\n2_at,TP53\n3_at,MYC\n4_at,A\n4_at,B\n5_at,\n",
    "chip": "Probe Set ID\tGene Symbol\tGene Title\n" + BODY.replace("\n", "\ttitle\n"),
    "GEO download": f"#ID = probe\n#Gene symbol = its gene\n{TABLE}",
    "SOFT": "^PLATFORM = GPL1\n!Platform_title = a, b\n!platform_table_begin\n"
    f"{TABLE}!platform_table_end\n^SAMPLE = GSM1\nID_REF\tVALUE\n6_at\t1\t2\t3\n",
    "gene_assignment": "ID\tchr\tgene_assignment\n1_at\t1\tNM_1 // TP53 // p53 /// NM_2 // TP53 // "
    "p53\n2_at\t1\tNM_1 // TP53\n3_at\t8\tNM_3 // MYC // x\n"
    "4_at\t2\tN // A /// M // B\n5_at\t\t---\n",
}


@pytest.fixture
def frame():
    values = np.random.default_rng(0).normal(size=(8, 6)) + np.array([5, 9, 1, 0, 0, 0])
    return pd.DataFrame(values, [f"s{i}" for i in range(8)], PROBES)


@pytest.fixture
def mapping():
    return dict(zip(PROBES, GENES, strict=True))


@pytest.mark.parametrize("kind", MAPS)
def test_every_kind_of_map_gives_the_same_genes(kind, tmp_path, caplog):
    path = tmp_path / "map.txt.gz"
    path.write_bytes(gzip.compress(MAPS[kind].encode()))
    assert read_probe_map(path).genes_of(PROBES).tolist() == GENES
    assert "3 of 6 probes measure 2 genes; 2 have no gene and 1 several" in caplog.text


def test_maps_in_memory(mapping):
    series = pd.Series(mapping)
    indexed = pd.DataFrame({"title": "x", "Symbol": series})
    for given in (mapping, series, series.to_frame(), series.reset_index(), indexed):
        assert read_probe_map(given).genes_of(PROBES).tolist() == GENES


def test_ensembl_versions_and_entrez_numbers():
    ensembl = read_probe_map({"ENSG01.4": "A", "ENSG02": "B", "AC1.1": "C"})
    assert ensembl.genes_of(["ENSG01.7", "ENSG02.1", "AC1.2"]).tolist() == ["A", "B", ""]
    entrez = pd.DataFrame({"entrez": [7157.0, np.nan], "symbol": ["TP53", "X"]})
    for given in (entrez, entrez.dropna().astype({"entrez": int}).set_index("entrez")):
        assert read_probe_map(given).genes_of(["7157", "1"]).tolist() == ["TP53", ""]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ILMN_1\tA\n", "It has 'ILMN_1'; the data has '1_at'"),
        ("ID\tGB_ACC\tSPOT\n1_at\tx\ty\n", "no column of gene symbols among 'ID', 'GB_ACC'"),
        (f"!platform_table_begin\n{TABLE}", "has no end"),
        ("1_at\t---\n", "gives no probe one gene"),
        ("", "no column of gene symbols"),
    ],
)
def test_bad_maps(text, message, frame, tmp_path):
    (tmp_path / "map").write_text(text)
    with pytest.raises(InputError, match=message):
        qd.read(frame, probes=tmp_path / "map")


def test_the_rule_is_fewest_gaps_then_highest_mean_then_name(frame, mapping):
    cohort = qd.read(frame, probes=mapping)
    assert cohort["gene"].values.tolist() == ["MYC", "TP53"]
    np.testing.assert_array_equal(cohort["expression"], frame[["3_at", "2_at"]])
    tied = frame.assign(**{"2_at": frame["1_at"].to_numpy()[::-1]})
    frame.loc["s0", "2_at"] = np.nan
    for table in (frame, tied, tied.iloc[::-1, ::-1]):
        assert qd.read(table, probes=mapping)["chosen_probe"].sel(gene="TP53") == "1_at"


def test_a_store_shows_genes_and_keeps_its_probes_on_disk(frame, mapping, tmp_path):
    frame.T.to_csv(tmp_path / "x.csv")
    sheet = pd.DataFrame({"sample": frame.index, "age": range(8)})
    given = {"samples": sheet, "probes": mapping, "where": "age >= 2"}
    stored = import_cohort(tmp_path / "x.csv", tmp_path / "x.zarr", **given)
    rows = measured(stored.isel(sample=[0, 3]))
    assert not isinstance(rows.source.values, np.ndarray)
    np.testing.assert_array_equal(rows.source.block(slice(None)).T, frame.iloc[[2, 5]])
    xr.testing.assert_equal(stored, qd.read(frame, **given))
    xr.testing.assert_equal(stored, xr.open_zarr(tmp_path / "x.zarr", consolidated=False))


def test_edits_of_the_genes_are_never_ignored(frame, mapping):
    cohort = qd.read(frame, probes=mapping)
    assert measured(cohort.sel(gene=["TP53"]) * 2).probes.gene_of.tolist() == [0, 0, *[-1] * 4]
    for edited in (cohort.assign(expression=-cohort["expression"]), cohort.assign(gene=["a", "b"])):
        with pytest.raises(InputError, match="genes were changed"):
            measured(edited)


@pytest.mark.slow
def test_a_real_chip_file_against_pandas(real_data):
    folder = real_data / "formats" / "gct"
    chip = folder / "Human_AFFY_HG_U95_MSigDB_7_0_final.chip"
    table = pd.read_csv(folder / "Leukemia_hgu95av2.gct", sep="\t", skiprows=2, index_col=0)
    table = table.iloc[:, 1:]
    pairs = pd.read_csv(chip, sep="\t").iloc[:, :2].dropna().drop_duplicates()
    symbols = pairs.drop_duplicates("Probe Set ID", keep=False).set_index("Probe Set ID")
    best = table.mean(axis=1).groupby(symbols["Gene Symbol"]).max()
    means = qd.read(table.T, probes=chip)["expression"].mean("sample").to_series()
    assert means.to_dict() == pytest.approx(best.to_dict())
