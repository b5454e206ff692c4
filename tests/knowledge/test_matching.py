import pickle

import numpy as np
import pandas as pd
import pytest

from quiredist.errors import InputError
from quiredist.knowledge.matching import match_knowledge

GENES = ["A", "B", "C", "D", "E"]


def lists(arrays):
    return [array.tolist() for array in arrays]


@pytest.mark.parametrize("seed", range(5))
def test_groups_equal_the_obvious_construction(seed):
    rng = np.random.default_rng(seed)
    genes = [f"g{i}" for i in range(20)]
    sets = [[f"g{i}" for i in rng.choice(30, rng.integers(1, 12))] for _ in range(25)]
    edges = [(f"g{a}", f"g{b}") for a, b in rng.integers(30, size=(120, 2))]
    found = match_knowledge(genes, sets, edges).collection()

    cut = {frozenset(each) & set(genes) for each in sets} - {frozenset()}
    pairs = {frozenset(edge) for edge in edges if edge[0] != edge[1]}
    inside = {frozenset(pair for pair in pairs if pair <= each) for each in cut} - {frozenset()}

    def named(positions):
        return frozenset(genes[i] for i in positions)

    assert (len(found.members), len(found.edge_members)) == (len(cut), len(inside))
    assert set(map(named, found.members)) == cut
    assert {frozenset(map(named, found.edges[each])) for each in found.edge_members} == inside
    assert len(found.edges) == len(frozenset().union(*inside))
    assert named(found.ungrouped) == set(genes).difference(*cut)


def test_every_form_of_input_gives_the_same_groups(tmp_path):
    gmt, edges = tmp_path / "sets.gmt", tmp_path / "edges.tsv"
    gmt.write_text("one\t\tA\tB\tZ\ntwo\t\tC\tB\n")
    edges.write_text("B\tA\nD\tE\n")
    pairs = [("B", "A"), ("D", "E")]
    for groups, network in [
        (gmt, edges),
        ([str(gmt)], pd.DataFrame(pairs)),
        ({"mine": gmt}, pairs),
        ({"one": {"A", "B"}, "two": ["B", "C"]}, np.array([[1, 0], [3, 4]])),
        ([[0, 1], np.array([2, 1])], np.array(pairs)),
    ]:
        found = pickle.loads(pickle.dumps(match_knowledge(GENES, groups, network))).collection()
        assert (lists(found.members), found.edges.tolist()) == ([[0, 1], [1, 2]], [[0, 1]])


def test_without_sets_each_edge_is_a_group():
    found = match_knowledge(GENES, network=[("A", "B"), ("D", "E")]).collection()
    assert (found.members, lists(found.edge_members)) == ([], [[0], [1]])


def test_what_matched_is_counted():
    network = [("A", "B"), ("B", "A"), ("C", "C"), ("D", "E"), ("A", "Z")]
    assert match_knowledge(GENES, [["A", "B"], ["A", "b", "Z"], ["Z"]], network).sentence() == (
        "2 of 3 gene sets hold a measured gene (1 distinct); they cover 2 of 5 genes. "
        "2 of 3 edges join two measured genes; 1 of these lie inside a gene set and are used "
        "(1 self-loops, 1 repeats dropped). 1 names matched only when ignoring case."
    )


def test_collections_are_found_by_a_word_of_their_name(tmp_path):
    (tmp_path / "go_bp.gmt").write_text("p\t\tA\tB\n")
    (tmp_path / "c5.go.cc.v7.gmt").write_text("c\t\tC\tD\n")
    knowledge = match_knowledge(GENES, sorted(tmp_path.iterdir()))
    assert [knowledge.collection(n).names for n in ("bp", "CC", None)] == [["p"], ["c"], ["c", "p"]]
    for name, message in [("mf", "No collection.*go_bp"), ("go", "Several")]:
        with pytest.raises(InputError, match=message):
            knowledge.collection(name)


def test_a_repeated_gene_joins_sets_with_every_column_and_edges_with_its_first():
    found = match_knowledge(["A#2", "B", "A#1"], [["A", "B"]], [("A", "B")]).collection()
    assert (lists(found.members), found.edges.tolist()) == ([[0, 1, 2]], [[1, 2]])


def test_integers_are_names_where_genes_are_named_by_numbers():
    knowledge = match_knowledge([7157, 2, 1], [[1, 7157]], pd.DataFrame([[1, 7157]]))
    assert knowledge.collection().edges.tolist() == [[0, 2]]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"groups": [["ENSG1", "ENSG2"]]}, "'ENSG1', 'ENSG2'.*'A', 'B'"),
        ({"network": [("ENSG1", "ENSG2")]}, "'ENSG1', 'ENSG2'.*'A', 'B'"),
        ({"groups": [[0, 5]]}, "Position 5"),
        ({"groups": [[-1]]}, "Position -1"),
        ({"groups": [0, 0, 1, 1, 2]}, "one list for each group"),
        ({"network": [("A", "B", "C")]}, "Edge 1"),
    ],
)
def test_mistakes_are_named(given, message):
    with pytest.raises(InputError, match=message):
        match_knowledge(GENES, **given)
