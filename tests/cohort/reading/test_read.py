import numpy as np
import pandas as pd
import pytest
import xarray as xr

from quiredist import InputError, read

FRAME = pd.DataFrame([[1, 2], [3, 4], [5, 6]], index=["01005", "b", "c"], columns=["g", "h"])
SHEET = "sample,class,age\nc,x,61.5\n01005,y,NA\nb,x,40\n"


def with_sheet(tmp_path, content):
    (tmp_path / "sheet.txt").write_text(content)
    return read(FRAME, tmp_path / "sheet.txt")


@pytest.mark.parametrize(
    "content",
    [
        SHEET,
        SHEET.replace(",", ";").replace(".", ","),
        SHEET.replace(",NA", ""),
        SHEET.removeprefix("sample,"),
        "Our patients\n# checked\n" + SHEET,
        "Our patients, 2024\n" + SHEET,
        '"","class","id","age"\n"1","x","c",61.5\n"2","y","01005",NA\n"3","x","b",40\n',
    ],
)
def test_sheet_is_matched_by_name(tmp_path, content):
    cohort = with_sheet(tmp_path, content)
    assert set(cohort.coords) == {"sample", "gene", "class", "age"}
    assert list(cohort["class"].values) == ["y", "x", "x"]
    np.testing.assert_array_equal(cohort["age"], [np.nan, 40, 61.5])


def test_sheet_cell_may_span_lines(tmp_path):
    cohort = with_sheet(tmp_path, 'sample,note,class\nc,"one\ntwo",x\n01005,,y\nb,5" tall,x\n')
    assert list(cohort["class"].values) == ["y", "x", "x"]
    assert list(cohort["note"].values) == ["", '5" tall', "one two"]


def test_sheet_keeps_identifiers_and_signs_as_text(tmp_path):
    cohort = with_sheet(tmp_path, "sample,ER status,gene\nc,+,007\n01005,-,7\nb,None,8\n")
    assert list(cohort["ER_status"].values) == ["-", "None", "+"]
    assert list(cohort["gene_"].values) == ["7", "8", "007"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SHEET.replace("01005", "1005"), "do not match.*'01005'.*'1005'"),
        (SHEET + "b,y,3\n", "sample names are repeated: 'b'"),
        (SHEET.replace("age", "class"), "column names are repeated: 'class'"),
        (SHEET.replace("y,NA", '"y,NA'), "line 3: a quote is never closed"),
    ],
)
def test_bad_sheets_are_explained(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        with_sheet(tmp_path, content)


def test_subsets_are_noted(tmp_path, caplog):
    assert with_sheet(tmp_path, SHEET + "d,y,3\n").sizes["sample"] == 3
    assert "left out: 'd'" in caplog.text
    assert with_sheet(tmp_path, SHEET.replace("b,x,40\n", ""))["class"].values[1] == ""
    assert "without annotations: 'b'" in caplog.text


def test_objects_in_memory_read_alike():
    sheet = pd.DataFrame({"class": ["x", "y", "z"]}, index=["c", "b", "01005"])
    cohort = read(FRAME, sheet)
    assert list(cohort["class"].values) == ["z", "y", "x"]
    for same in (FRAME.astype(str), FRAME.astype("Int64"), cohort.transpose(), cohort.expression):
        xr.testing.assert_identical(read(same, sheet.reset_index()), cohort)
    assert list(read(FRAME.to_numpy(), sheet)["class"].values) == ["x", "y", "z"]
    assert read(np.ones((2, 2), np.float32))["expression"].dtype == np.float32


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (FRAME.astype(object).mask(FRAME == 4, "four"), "Sample 'b', gene 'h': 'four' is not"),
        (FRAME.astype(float).replace(5, np.inf), "Sample 'c', gene 'g': inf is infinite"),
        (FRAME.rename({"c": "b"}), "repeated: 'b'"),
        (np.ones(3), "samples × genes"),
        (np.ones((3, 0)), "no genes"),
        (xr.Dataset(), r"expression\(sample, gene\)"),
    ],
)
def test_bad_objects_are_explained(source, message):
    with pytest.raises(InputError, match=message):
        read(source)


def test_repeated_genes_get_the_same_names_in_any_order():
    values = [[1, 9, 2, 0], [2, 9, 1, 0], [3, 9, 3, 0]]
    frame = pd.DataFrame(values, index=list("abc"), columns=["G", "G", "G", "G#2"])
    cohort = read(frame)
    assert cohort["gene"].values[1] == "G#1"
    assert set(cohort["gene"].values) == {"G#1", "G#2", "G#3", "G#4"}
    assert cohort.attrs["repeated_gene_names"] == 3
    xr.testing.assert_identical(read(frame.iloc[::-1, ::-1]).reindex_like(cohort), cohort)
