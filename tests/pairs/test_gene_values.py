import pytest

from quiredist.errors import InputError
from quiredist.io.formats.gene_list import read_gene_list


@pytest.mark.parametrize(
    "text",
    ["A\nB\n", '\ufeff"A"\r\n\r\n B ', "# my genes, v2\nA,,\nB,,\n", "A, B", "A\tB", "A;\nB;\n"],
)
def test_gene_lists_are_read_as_people_save_them(tmp_path, text):
    (tmp_path / "genes.txt").write_bytes(text.encode())
    assert read_gene_list(str(tmp_path / "genes.txt")) == ["A", "B"]


def test_a_table_is_not_taken_for_a_gene_list(tmp_path):
    (tmp_path / "genes.txt").write_text("7157\t1\n672\t2\n")
    with pytest.raises(InputError, match=r"genes\.txt, line 1"):
        read_gene_list(str(tmp_path / "genes.txt"))
