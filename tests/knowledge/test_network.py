import pytest

from quiredist.errors import InputError
from quiredist.knowledge.network.reading import read_network

ROWS = ["TP53 MDM2", "MDM2 TP53", "EGFR EGFR", "EGFR GRB2"]


def read(tmp_path, text):
    (tmp_path / "edges.txt").write_text(text)
    return read_network(str(tmp_path / "edges.txt"))


@pytest.mark.parametrize("separator", "\t,; ")
@pytest.mark.parametrize("header", [[], ["gene_a gene_b"], ["from to"], ["#protein1 protein2"]])
def test_loops_and_repeats_are_dropped_and_counted(tmp_path, separator, header):
    network = read(tmp_path, "\n".join(header + ROWS).replace(" ", separator))
    assert network.edges == [("EGFR", "GRB2"), ("MDM2", "TP53")]
    assert (network.self_loops, network.repeats) == (1, 1)


@pytest.mark.parametrize(
    "text",
    [
        '"","a","b"\n"1","A","B"\n"2","B","C"\n',  # R's write.csv
        '"a" "b"\n"1" "A" "B"\n"2" "B" "C"\n',  # R's write.table
        "id,Gene 1,score,Gene 2\n1,A,0.9,B\n2,B,0.4,C\n",
        "A\tB\t0.9\nB\tC\t0.4\n",
        "# from a screen\nA\tB\n\nB\tC\n",
    ],
)
def test_row_numbers_weights_and_comments_are_not_genes(tmp_path, text):
    assert read(tmp_path, text).edges == [("A", "B"), ("B", "C")]


def test_one_edge_is_a_network(tmp_path):
    assert read(tmp_path, "B\tA\n").edges == [("A", "B")]


def test_half_an_edge_is_refused_with_its_line(tmp_path):
    with pytest.raises(InputError, match=r"line 3 .*needs two genes"):
        read(tmp_path, "A\tB\nB\tC\nD\nC\tE\n")
