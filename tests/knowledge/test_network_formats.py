import csv
import gzip
import io
import random

import pytest

import quiredist as qd
from quiredist.errors import InputError
from quiredist.io import columns
from quiredist.knowledge.matching import match_knowledge

PAIRS = [("TP53", "MDM2"), ("MDM2", "TP53"), ("EGFR", "EGFR"), ("EGFR", "NA")]
EDGES = [("EGFR", "NA"), ("MDM2", "TP53")]
BIOGRID_HEADER = [
    "#BioGRID Interaction ID",
    *(f"{what} Interactor {end}" for what in ("Official Symbol", "Organism ID") for end in "AB"),
    "Source Database",
]


def mitab(a, b, taxon=9606, negative="false", score="-"):
    names = [f"uniprotkb:OLD(gene name synonym)|uniprotkb:{gene}(gene name)" for gene in (a, b)]
    taxa = ["taxid:9606(human)|taxid:9606(Homo sapiens)", f"taxid:{taxon}"]
    method = 'psi-mi:"MI:0018"(two hybrid)'
    cells = ["uniprotkb:P1", "uniprotkb:P2", "-", "-", *names, method, "-", "-", *taxa]
    return [*cells, "-", "-", "-", score, *"-" * 20, negative]


def biogrid_mitab(a, b):
    names = [f"biogrid:1|entrez gene/locuslink:{g}|entrez gene/locuslink:ORF1" for g in (a, b)]
    ids = ["entrez gene/locuslink:1", "entrez gene/locuslink:2"]
    return [*ids, *names, *"-" * 5, "taxid:9606", "taxid:9606", *"-" * 4]


FORMATS = {
    "biogrid": [BIOGRID_HEADER, *(["1", a, b, "9606", "9606", "BIOGRID"] for a, b in PAIRS)],
    "hprd": [[a, "01", "NP_1.1", b, "02", "NP_2.1", "in vitro;in vivo", "1,2"] for a, b in PAIRS],
    "intact": [["#ID(s) interactor A", *["x"] * 35], *(mitab(a, b) for a, b in PAIRS)],
    "biogrid_mitab": [biogrid_mitab(a, b) for a, b in PAIRS],
    "string": [
        ["protein1", "protein2", "fusion", "combined_score"],
        *([f"9606.{a}", f"9606.{b}", "0", "900"] for a, b in PAIRS),
    ],
    "sif": [["TP53", "pp", "MDM2"], ["MDM2", "pd", "TP53"], ["EGFR", "pp", "EGFR", "NA"], ["X"]],
    "omnipath": [
        ["source", "target", "source_genesymbol", "target_genesymbol"],
        *(["P1", "P2", a, b] for a, b in PAIRS),
    ],
}


def tabs(rows):
    return "".join("\t".join(row) + "\n" for row in rows)


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


SPELLINGS = {
    "plain": lambda rows: tabs(rows).encode(),
    "utf16": lambda rows: tabs(rows).replace("\n", "\r\n").encode("utf-16"),
    "quoted": lambda rows: delimited(rows, quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "semicolons": lambda rows: delimited([[*row, ""] for row in rows], delimiter=";").encode(),
    "untidy": lambda rows: ("# note\n" + tabs(rows).replace("\n", " \n\n")).encode(),
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="net.txt", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return qd.read_network(tmp_path / name, **options)

    return read


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_same_network_however_it_is_saved(read, kind, spelling):
    network = read(SPELLINGS[spelling](FORMATS[kind]))
    assert (network.edges, network.self_loops, network.repeats) == (EDGES, 1, 1)
    assert network.dropped == {}


@pytest.mark.parametrize("kind", ["biogrid", "hprd", "intact", "biogrid_mitab", "string"])
def test_a_row_that_was_cut_off_is_refused(read, kind):
    rows = FORMATS[kind]
    with pytest.raises(InputError, match=f"line {len(rows) + 1} .*truncated"):
        read(tabs([*rows, rows[-1][:-1]]))
    with pytest.raises(InputError, match="truncated"):
        read(gzip.compress(tabs(rows).encode())[:-9], "net.txt.gz")


def test_blocks_agree_with_a_plain_loop(read, monkeypatch):
    monkeypatch.setattr(columns, "BLOCK", 300)
    draw = random.Random(0).randrange
    rows = [(f"G{draw(30)}", f"G{draw(30)}", str(draw(10))) for _ in range(600)]
    kept = [tuple(sorted((a, b))) for a, b, score in rows if int(score) >= 4 and a != b]
    network = read(tabs(rows[:99]) + "\n# more\n" + tabs(rows[99:]), min_score=4)
    assert (network.edges, network.repeats) == (sorted(set(kept)), len(kept) - len(set(kept)))
    with pytest.raises(InputError, match="line 601 "):
        read(tabs(rows) + "G1\n")
    monkeypatch.setattr(columns, "MAX_ROWS", 500)
    with pytest.raises(InputError, match="limit of 500 rows"):
        read(tabs(rows))


def test_other_species_are_dropped_and_counted(read):
    taxa = [("9606", "9606"), ("9606", "11676"), ("10090", "10090"), ("10090", "10090")]
    rows = [["1", "A", f"B{i}", *pair, "BIOGRID"] for i, pair in enumerate(taxa)]
    text = tabs([BIOGRID_HEADER, *rows])
    assert (read(text).edges, read(text).dropped) == ([("A", "B0")], {"rows outside taxon 9606": 3})
    assert read(text, species="Mouse").edges == [("A", "B2"), ("A", "B3")]
    assert read(tabs([BIOGRID_HEADER, *rows[1:]])).edges == [("A", "B2"), ("A", "B3")]
    with pytest.raises(InputError, match=r"taxon 10116.*10090 \(2 rows\)"):
        read(text, species="rat")


def test_mitab_rows_that_show_no_interaction_of_genes_are_dropped(read):
    chemical = mitab("A", "E")
    chemical[5] = "psi-mi:atp(display_short)"
    rows = [mitab("A", "B", score="intact-miscore:0.6"), mitab("A", "C", negative="true"), chemical]
    network = read(tabs([*rows, mitab("A", "D", score="intact-miscore:0.3")]))
    assert network.edges == [("A", "B"), ("A", "D")]
    assert network.dropped == {"negative results": 1, "rows without a gene name": 1}
    assert read(tabs(rows), min_score=0.45).edges == [("A", "B")]


LINKS = "protein1 protein2 combined_score\n" + "".join(
    f"9606.ENSP1 9606.ENSP{i} {score}\n" for i, score in [(2, 700), (3, 400), (4, 399), (5, 900)]
)


@pytest.mark.parametrize(
    "table",
    [
        "#string_protein_id\tpreferred_name\tprotein_size\tannotation\n"
        + "".join(f"9606.ENSP{i}\t{gene}\t9\tA protein\n" for i, gene in enumerate("ABCD", 1)),
        "A,ENSP1.4\nB,ENSP2.1\nC,ENSP3.1\nD,ENSP4.1\nE,ENSP5.1\nF,ENSP5.1\n",
    ],
)
def test_string_is_cut_by_score_and_translated(read, tmp_path, table):
    (ids := tmp_path / "ids.txt").write_text(table)
    network = read(LINKS, identifiers=ids)
    assert network.edges == [("A", "B"), ("A", "C")]
    assert match_knowledge("ABC", network=network).sentence() == (
        "2 of 2 edges join two measured genes. Dropped from the network: 1 rows without a score "
        "of at least 400, 1 rows whose identifiers map to no single gene."
    )
    for min_score in (700, 0.7):
        assert read(LINKS, identifiers=ids, min_score=min_score).edges == [("A", "B")]
    with pytest.raises(InputError, match=r"ENSP1.*--network-ids"):
        match_knowledge("ABC", network=read(LINKS))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("A\tB\nB\tC\n", {"min_score": 1}, "has none"),
        ("a\tb\tscore\nA\tB\thigh\nB\tC\t1\n", {"min_score": 1}, "'high' is not a number"),
        (LINKS, {"min_score": 950}, "no edge is left: 4 rows without a score"),
        ("A\t0.9\tB\nB\t0.4\tC\n", {}, "not two genes"),
        ("\tA\tB\nA\t0.0\t0.3\nB\t0.3\t0.0\n", {}, "not two genes"),
        (",A,B,C\nA,0,1,0\nB,1,0,1\nC,0,1,0\n", {}, "not two genes"),
        ("A\tpp\tB\t0.9\nB\tpp\tC\t0.4\n", {}, "only genes"),
        ("format-version: 1.2\n\n[Term]\nid: GO:1\n", {}, "--ontology"),
    ],
)
def test_what_cannot_be_read_as_asked_is_explained(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_an_odd_first_row_is_not_taken_for_a_title(read):
    odd = ["A", "01", "NP_1.1", "B", "02", "NP_2.1", "unknown", "1"]
    assert read(tabs([["HPRD release 09"], odd, *FORMATS["hprd"]])).edges == [("A", "B"), *EDGES]


def test_string_columns_are_found_by_name(read):
    rows = [*FORMATS["string"], ["9606.A", "9606.B", "0", "150"]]
    assert read(tabs([row[::-1] for row in rows])).edges == EDGES


def test_genes_that_look_like_headings_or_relations_stay_genes(read):
    assert read("gene1\tgene2\ngene2\tgene3\n").edges == [("gene1", "gene2"), ("gene2", "gene3")]
    assert read("5\t1\t0.9\n7\t1\t0.4\n").edges == [("1", "5"), ("1", "7")]


@pytest.mark.parametrize(
    ("name", "edges", "loops", "repeats", "dropped", "example"),
    [
        ("10075675.txt", 2, 0, 1, 0, ("SEC23A", "SEC24B")),
        (
            "9606.protein.links.full.v11.5.txt.gz",
            2,
            0,
            0,
            7,
            ("ENSP00000000233", "ENSP00000272298"),
        ),
        ("BINARY_PROTEIN_PROTEIN_INTERACTIONS.txt", 4, 1, 0, 0, ("ERBB2", "GRB7")),
        ("biogrid_test.txt", 17, 0, 0, 33, ("AARS", "MSH2")),
        ("korkut_stmts.sif", 897, 23, 51, 0, ("AR", "MAPK9")),
    ],
)
def test_native_files(real_data, name, edges, loops, repeats, dropped, example):
    network = qd.read_network(path := real_data / "formats/ppi" / name)
    assert (len(network.edges), network.self_loops, network.repeats) == (edges, loops, repeats)
    assert sum(network.dropped.values()) == dropped
    assert example in network.edges
    with pytest.raises(InputError, match=r"--network|no gene set"):
        qd.read_gene_sets(path)
