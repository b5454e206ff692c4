"""One cohort, saved in every format and spelling, gives one `pairs.tsv`.

To add a format, add a writer: it takes a folder, saves the cohort there, and returns the matrix
and the sample sheet (or None).
"""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import quiredist as qd
from tests.io import domain_files

SAMPLES = ["01005", *(f"S{i:02}" for i in range(1, 24))]
GENES = ["NA", "TP53", "MYC", "EGFR", "KRAS", "BRCA1"]
VALUES = np.random.default_rng(0).normal(8, 2, (len(GENES), len(SAMPLES))).round(3)
MATRIX = pd.DataFrame(VALUES, pd.Index(GENES, name="gene"), SAMPLES)
SHEET = pd.DataFrame({"kind": ["a", "b"] * 12}, pd.Index(SAMPLES, name="sample"))
ONE_TABLE = MATRIX.T.join(SHEET).rename_axis("id")

WRITERS = {}


def writer(function):
    WRITERS[function.__name__] = function
    return function


def as_text(
    folder, matrix=MATRIX, sheet=SHEET, above="", encoding="utf-8", line_end=None, **options
):
    paths = folder / "matrix.txt", None if sheet is None else folder / "sheet.txt"
    for path, frame in zip(paths, (matrix, sheet), strict=True):
        if path:
            text = frame.to_csv(**options)
            if line_end:  # Python 3.13's csv refuses a line end that holds the separator
                text = "".join(line + line_end for line in text.splitlines())
            path.write_bytes((above + text).encode(encoding))
    return paths


TEXT = {
    "tabs": {"sep": "\t"},
    "decimal commas": {"sep": ";", "decimal": ","},
    "byte-order mark": {"encoding": "utf-8-sig"},
    "utf-16": {"sep": "\t", "encoding": "utf-16", "lineterminator": "\r\n"},
    "quotes": {"quoting": 1},
    "trailing separators and empty rows": {"line_end": ",,\n\n"},
    "title": {"above": "Study 7\n# exported today\n"},
    "write.table": {"sep": " ", "quoting": 2, "index_label": False},
    "labels in mixed case": {"sheet": SHEET.assign(kind=["a", "b", "a", "b", "A ", "B"] * 4)},
    "samples in rows": {"matrix": MATRIX.T},
    "one table": {"matrix": ONE_TABLE.assign(site="x", age=range(24)), "sheet": None},
    "one table from R": {"matrix": ONE_TABLE, "sheet": None, "sep": "\t", "index_label": False},
    "one table, numeric label": {"matrix": ONE_TABLE.assign(kind=[0, 1] * 12), "sheet": None},
    "xena": {
        "matrix": MATRIX.rename_axis("sample"),
        "sheet": SHEET.rename_axis("sampleID").assign(_INTEGRATION=SAMPLES),
        "sep": "\t",
    },
    "row numbers": {"matrix": MATRIX.reset_index(), "sheet": SHEET.reset_index()},
    "one table with row numbers": {"matrix": ONE_TABLE.reset_index(), "sheet": None},
    "description over two lines": {"matrix": MATRIX.assign(description=["a\nb", *"cdefg"])},
    "trailing annotations": {"matrix": MATRIX.assign(note="a, b", entrez_id=range(6))},
}
for name, options in TEXT.items():
    WRITERS[name] = lambda folder, options=options: as_text(folder, **options)


@writer
def feature_counts(folder):
    about = {"Chr": "1", "Start": "10;30", "End": 50, "Strand": "-", "Length": 40}
    matrix = pd.DataFrame(about, MATRIX.index.rename("Geneid")).join(MATRIX)
    return as_text(folder, matrix, above="# Program:featureCounts\n", sep="\t")


@writer
def cbioportal(folder):
    patients = [f"P{name}" for name in SAMPLES]
    tables = {
        "sample": pd.DataFrame({"PATIENT_ID": patients, "SAMPLE_ID": SAMPLES}),
        "patient": pd.DataFrame({"PATIENT_ID": patients, "KIND": SHEET["kind"].values})[::-1],
    }
    for kind, table in tables.items():
        above = "#Patient\tOther\n#Patient\tOther\n#STRING\tSTRING\n#1\t1\n"
        (folder / f"data_clinical_{kind}.txt").write_text(
            above + table.to_csv(sep="\t", index=False)
        )
    matrix = pd.DataFrame({"Entrez_Gene_Id": range(6)}, MATRIX.index.rename("Hugo_Symbol"))
    path, _ = as_text(folder, matrix.join(MATRIX), None, sep="\t")
    return path, folder / "data_clinical_patient.txt"


@writer
def excel(folder):
    MATRIX.to_excel(folder / "m.xlsx", startrow=2, startcol=1)
    SHEET.to_excel(folder / "s.xlsx")
    return folder / "m.xlsx", folder / "s.xlsx"


@writer
def excel_with_two_worksheets(folder):
    with pd.ExcelWriter(folder / "m.xlsx") as book:
        SHEET.to_excel(book, sheet_name="Clinical data")
        MATRIX.T.to_excel(book, sheet_name="Values")
    return f"{folder}/m.xlsx#Values", f"{folder}/m.xlsx#clinical data"


@writer
def parquet(folder):
    MATRIX.to_parquet(folder / "m.parquet", row_group_size=4)
    SHEET.to_parquet(folder / "s.parquet")
    return folder / "m.parquet", folder / "s.parquet"


@writer
def parquet_with_label_and_no_index(folder):
    ONE_TABLE.astype({"kind": "category", "MYC": str}).reset_index().to_parquet(folder / "m")
    return folder / "m", None


def with_labels(save, path, matrix=MATRIX):
    return save(path, matrix.T, SHEET["kind"].tolist()), None


GEO_MATRIX = MATRIX.set_axis([f"GSM{100 + i}" for i in range(len(SAMPLES))], axis=1)
BY_CLASS = {
    "series matrix": lambda folder: with_labels(domain_files.series_matrix, folder / "m.gz"),
    "soft": lambda folder: with_labels(domain_files.soft, folder / "m.soft.gz", GEO_MATRIX),
    "gct 1.3": lambda folder: with_labels(domain_files.gct, folder / "m.gct"),
    "adat": lambda folder: with_labels(domain_files.adat, folder / "m.adat"),
}


def gct_with_cls(folder):
    (folder / "s.cls").write_text("24 2 1\n# a b\n" + "0 1 " * 12)
    return domain_files.gct(folder / "m.gct", MATRIX.T), folder / "s.cls"


def sparse_h5ad(folder):
    labels = SHEET["kind"].tolist()
    return domain_files.h5ad(folder / "m.h5ad", MATRIX.T, labels, sparse.csr_matrix), None


BY_CLASS |= {"gct 1.2 with cls": gct_with_cls, "sparse h5ad": sparse_h5ad}


def pairs(folder, matrix, sheet, label="kind"):
    qd.scan(matrix, label, samples=sheet, out=folder / "out")
    return (folder / "out" / "pairs.tsv").read_text()


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    text = pairs(tmp_path_factory.mktemp("clean"), MATRIX.T, SHEET)
    assert "TP53" in text
    return text


@pytest.mark.slow
@pytest.mark.parametrize("name", WRITERS)
def test_same_pairs(name, expected, tmp_path):
    assert pairs(tmp_path, *WRITERS[name](tmp_path)) == expected


@pytest.mark.slow
@pytest.mark.parametrize("name", BY_CLASS)
def test_same_pairs_from_formats_that_carry_a_class(name, expected, tmp_path):
    assert pairs(tmp_path, *BY_CLASS[name](tmp_path), label="class") == expected
