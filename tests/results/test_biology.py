from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd

from quiredist.knowledge.pair_network import BEST_PAIRS, find_modules
from quiredist.results import biology as caveats
from quiredist.results.biology import BIOLOGY_FILES, biology_files
from quiredist.runs.tables import tsv_text

GENES = [f"G{i}" for i in range(200)]
SETS = {"first": GENES[:6], "second": GENES[10:15], "other": GENES[100:]}
CLIQUES = [*combinations(GENES[:5], 2), *combinations(GENES[10:14], 2), ("G4", "G10")]


def pairs_of(ends, finding=True):
    table = pd.DataFrame(ends, columns=["gene_a", "gene_b"])
    return table.assign(score=np.linspace(1, 0.5, len(table)), q_value=0.01, finding=finding)


def test_modules_are_the_dense_parts_with_their_hubs_and_sets():
    pairs = pairs_of([*CLIQUES, ("G50", "G51"), ("G0", "G60")], [True] * 18 + [False])
    files = biology_files({}, pairs, GENES, SETS)
    assert set(files) == set(BIOLOGY_FILES)
    modules = files["modules.tsv"]
    assert modules["genes"].tolist() == ["G4,G0,G1,G2,G3", "G10,G11,G12,G13", "G50,G51"]
    assert modules["hub"].tolist() == ["G4", "G10", ""]
    assert [text.split(" (")[0] for text in modules["top_sets"]] == ["first", "second", ""]
    assert files["network_edges.tsv"]["module"].tolist() == [1] * 10 + [2] * 6 + [0, 3]
    assert len(files["pair_marks.tsv"]) == 19
    assert {*modules["caveat"], *files["enrichment.tsv"]["caveat"]} == {""}


def test_modules_do_not_depend_on_the_order_of_pairs():
    edges = pairs_of([(GENES[a], GENES[b]) for a, b in nx.gnm_random_graph(90, 200, 1).edges])
    turned = edges.sample(frac=1, random_state=0).rename(
        columns={"gene_a": "gene_b", "gene_b": "gene_a"}
    )
    assert find_modules(edges) == find_modules(turned)


def test_pairs_without_a_finding_are_called_noise():
    files = biology_files({}, pairs_of(list(combinations(GENES[:12], 2)), False), GENES, SETS)
    assert len(files["network_edges.tsv"]) == BEST_PAIRS
    for name in ("modules.tsv", "enrichment.tsv"):
        assert set(files[name]["caveat"]) == {caveats.NO_FINDINGS}


def test_methods_that_use_gene_sets_are_enriched_by_construction():
    lists = dict.fromkeys(["quire:m=50", "quire+synergy", "ogl", "auto", "lasso", "svm"], GENES[:3])
    table = biology_files(lists, None, GENES, SETS, at_chance=["svm"])["enrichment.tsv"]
    expected = [caveats.BY_CONSTRUCTION] * 4 + ["", caveats.NO_BETTER_THAN_CHANCE]
    assert table["caveat"].tolist() == expected
    table = biology_files(lists, None, GENES, SETS, had_knowledge=False)["enrichment.tsv"]
    assert set(table["caveat"]) == {""}


def test_marks_hold_in_either_direction_and_for_every_column_of_a_gene():
    ends = [("G9", "G8"), ("A#2", "G1"), ("G2", "G1"), ("G1", "G3"), ("A#1", "A#2")]
    pairs = pairs_of(ends, [False, True, True, True, False]).set_axis([7, 3, 5, 1, 0])
    network = [("G1", "A"), ("G1", "G2"), ("G8", "G9"), ("G3", "G4"), ("G3", "unmeasured")]
    files = biology_files({}, pairs, ["A#2", "A#1", *GENES], None, network, ["a", "G3"])
    assert files["pair_marks.tsv"]["known_edge"].tolist() == [True, True, True, False, False]
    assert files["pair_marks.tsv"]["disease_gene"].tolist() == [False, True, False, True, True]
    graph = nx.parse_graphml(files["network.graphml"])
    assert dict(graph.nodes(data="disease_gene")) == {
        "G1": False,
        "A#2": True,
        "G2": False,
        "G3": True,
    }
    assert graph.edges["G1", "G3"] == {
        **{"score": 0.625, "q_value": 0.01, "finding": True, "module": 1},
        **{"known_edge": False, "disease_gene": True},
    }


def test_any_name_gives_valid_graphml_and_stays_text():
    plain = ["=1+1", "<a b='c'>&amp;\"]]>", "β😀", "007", "NA", "a\u2028b", "A\\x01"]
    names = [*plain, "A\x01", "A\x00B", "A\tB", "A\r\nB", "A\ufffe", "A\x85B"]
    pairs = pairs_of([(names[0], name) for name in names[1:]])
    files = biology_files({}, pairs, names + GENES, {"=set": names[:1]})
    graph = nx.parse_graphml(files["network.graphml"])
    spelt = ["A\\x01_", "A\\x00B", "A\\tB", "A\\r\\nB", "A\\ufffe", "A\\x85B"]
    assert dict(graph.nodes(data="name")) == {name: name for name in plain + spelt}
    assert graph.degree["=1+1"] == len(names) - 1
    for name in set(BIOLOGY_FILES) - {"network.graphml"}:
        cells = tsv_text(files[name]).replace("\n", "\t").split("\t")
        assert any(cell.lstrip('"').startswith("'=") for cell in cells)
        assert not any(cell.lstrip('"').startswith("=") for cell in cells)


def test_pairs_are_tested_against_the_scanned_genes_and_models_against_all():
    pairs, scanned = pairs_of(CLIQUES), GENES[:12] + GENES[12:40:2] + ["G13"]
    both = biology_files({"lasso": GENES[:3]}, pairs, GENES, SETS, scanned=scanned)
    alone = biology_files({}, pairs, scanned, SETS)
    table = both["enrichment.tsv"]
    assert table.loc[0, ["list", "background_size", "sets_tested"]].tolist() == ["lasso", 200, 3]
    pd.testing.assert_frame_equal(table[1:].reset_index(drop=True), alone["enrichment.tsv"])
    pd.testing.assert_frame_equal(both["modules.tsv"], alone["modules.tsv"])
    untestable = biology_files({}, pairs, GENES, {"other": GENES[100:]}, scanned=scanned)
    assert untestable["enrichment.tsv"].empty
