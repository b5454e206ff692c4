import pytest

import quiredist as qd
from quiredist.cli.knowledge import KnowledgeFlags
from quiredist.errors import InputError
from quiredist.knowledge.matching import match_knowledge

TERMS = [
    ("GO:1", "cell", "cellular_component", ""),
    ("GO:2", "nucleus", "cellular_component", "alt_id: GO:20\nis_a: GO:1 ! cell"),
    ("GO:3", "nucleolus", "cellular_component", "relationship: part_of GO:2 ! nucleus"),
    ("GO:4", "repair", "biological_process", "relationship: part_of GO:1"),
    ("GO:5", "control of repair", "biological_process", "relationship: regulates GO:4"),
    ("GO:6", "old", "cellular_component", "is_obsolete: true\nreplaced_by: GO:3"),
    ("GO:7", "gone", "cellular_component", "is_obsolete: true"),
]
STANZAS = [f"[Term]\nid: {i}\nname: {n}\nnamespace: {s}\n{rest}\n\n" for i, n, s, rest in TERMS]
OBO = "format-version: 1.2\n\n" + "".join(STANZAS) + "[Typedef]\nid: part_of\nname: part of\n"


def row(gene, term, qualifier="", taxon="taxon:9606"):
    cells = ["DB", "P1", gene, qualifier, term, "PMID:1", "IDA", "", "C", "", "", "protein"]
    return "\t".join([*cells, taxon, "20200101", "DB", "", ""]) + "\n"


GAF = "!gaf-version: 2.2\n" + "".join(
    [
        row("A", "GO:3"),
        row("B", "GO:20", taxon="taxon:9606|taxon:11676"),
        row("C", "GO:6"),
        row("D", "GO:7"),
        row("E", "GO:2", "NOT|located_in"),
        row("F", "GO:4"),
        row("G", "GO:5"),
        row("H", "GO:1", taxon="taxon:10090"),
    ]
)


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(gaf=GAF, obo=OBO, **options):
        (tmp_path / "goa.gaf").write_text(gaf)
        (tmp_path / "go.obo").write_text(obo)
        return qd.read_gene_sets("goa.gaf", **{"ontology": "go.obo", "min_size": 1} | options)

    return read


@pytest.mark.parametrize(
    "gaf", [GAF, GAF.replace("\t\t\n", "\n", 3), GAF.replace("\t", ";").replace("\n", "\n!x\n")]
)
def test_genes_pass_up_is_a_and_part_of_within_an_aspect(read, gaf):
    found = read(gaf)
    assert found.sets == [
        ("GO:1", "cell", ("A", "B", "C")),
        ("GO:2", "nucleus", ("A", "B", "C")),
        ("GO:3", "nucleolus", ("A", "C")),
        ("GO:4", "repair", ("F",)),
        ("GO:5", "control of repair", ("G",)),
    ]
    assert found.dropped == {"NOT rows": 1, "rows outside taxon 9606": 1, "obsolete terms": 1}


def test_aspect_sizes_and_species_choose_sets(read):
    assert [each.name for each in read(aspect="BP").sets] == ["GO:4", "GO:5"]
    assert [each.name for each in read(min_size=2, max_size=2).sets] == ["GO:3"]
    assert read(species="mouse").sets == [("GO:1", "cell", ("H",))]


def test_each_aspect_is_a_collection_that_a_method_can_name(read):
    read()
    groups = KnowledgeFlags(["goa.gaf"], "go.obo", "bp,cc", 1).read()["groups"]
    knowledge = match_knowledge("ABCFG", groups)
    assert knowledge.collection("bp").names == ["GO:4", "GO:5"]
    assert knowledge.descriptions["GO:3"] == "nucleolus"
    assert "Dropped from goa_cc: 1 NOT rows" in knowledge.sentence()
    with pytest.raises(InputError, match="--aspect needs a GAF"):
        KnowledgeFlags(aspect="cc").read()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ontology": None}, "--ontology go-basic.obo"),
        ({"aspect": "xx"}, "bp, cc or mf"),
        ({"min_size": None}, "5 sets of under 5 genes"),
        ({"gaf": GAF[:-30]}, "line 9 .*truncated"),
        ({"obo": GAF}, r"no \[Term\]"),
        ({"obo": STANZAS[1]}, "'GO:1'.*truncated"),
        ({"obo": STANZAS[0]}, "lacks 6 of the 6 terms"),
        ({"obo": OBO.replace("name: cell\n", "name: cell\nis_a: GO:3\n")}, "own parents"),
    ],
)
def test_unusable_files_are_explained(read, change, message):
    with pytest.raises(InputError, match=message):
        read(**change)


@pytest.mark.slow
def test_the_native_gaf(real_data, caplog):
    gaf = real_data / "formats/go/test-uniprot.gaf"
    rows = [line.split("\t") for line in gaf.read_text().splitlines()]
    parts = ("GO:0005634", "GO:0005730", "GO:0031965")  # nucleus, nucleolus, nuclear membrane
    nuclear = {r[2] for r in rows if r[4] in parts and "NOT" not in r[3]}
    found = qd.read_gene_sets(gaf, ontology=real_data / "groups/go_rebuilt.obo.gz", aspect="cc")
    assert ("GO:0005634", "nucleus", tuple(sorted(nuclear))) in found.sets
    qd.read_gene_sets(gaf, ontology=real_data / "formats/go/goslim_generic.obo")
    assert "lacks 3 of the 7 terms" in caplog.text
    with pytest.raises(InputError, match="--groups"):
        qd.read_network(gaf)
