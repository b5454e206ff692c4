import gzip

import pytest

from quiredist.errors import InputError
from quiredist.knowledge.gene_sets import GeneSet, read_gene_sets
from quiredist.knowledge.matching import match_knowledge

GMT = "repair\tDNA, mended\tXPA\tXPC\nrepair\t\tLIG4\n"
SETS = [GeneSet("repair", "DNA, mended", ("XPA", "XPC")), GeneSet("repair", "", ("LIG4",))]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.gmt", GMT.encode()),
        ("packed.gmt.gz", gzip.compress(GMT.encode(), mtime=0)),
        ("windows.gmt", GMT.replace("\n", "\r\n").encode("utf-16")),
        ("padded.gmt", b"# note\nrepair\tDNA, mended\tXPA \tXPC\tXPA\n\nrepair\t\tLIG4\t\t\n"),
        ("saved.csv", b'My sets,,,\nrepair,"DNA, mended",XPA,XPC\nrepair,,LIG4,\n'),
    ],
)
def test_sets_that_share_a_name_are_kept_however_the_file_is_saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read_gene_sets(str(tmp_path / name)).sets == SETS


@pytest.mark.parametrize(("text", "message"), [("", "empty"), ("XPA\nXPC\n", "'XPA'")])
def test_a_file_without_sets_is_refused(tmp_path, text, message):
    (tmp_path / "sets.gmt").write_text(text)
    with pytest.raises(InputError, match=f"sets.gmt: no gene set.*{message}"):
        read_gene_sets(str(tmp_path / "sets.gmt"))


@pytest.mark.parametrize(
    "text",
    [
        "DNA repair\tXPA\nDNA repair\tXPC\nend joining\tXPC\n",
        "XPA,DNA repair\nXPC,DNA repair\nXPC,end joining\n",
        "Gene Symbol;Pathway\nXPA;DNA repair\nXPC;DNA repair\nXPC;end joining\nLIG4;\n",
        "term\tgenes\nDNA repair\tXPA, XPC\nend joining\tXPC\n",
        "gs_name,entrez_gene,gene_symbol\nDNA repair,1,XPA\nDNA repair,2,XPC\nend joining,2,XPC\n",
        "name\tdescription\tgenes\nDNA repair\t\tXPA\tXPC\nend joining\t\tXPC\n",
    ],
)
def test_tables_are_read_in_either_column_order(tmp_path, text):
    (tmp_path / "sets.txt").write_text(text)
    expected = [("DNA repair", "", ("XPA", "XPC")), ("end joining", "", ("XPC",))]
    assert read_gene_sets(tmp_path / "sets.txt").sets == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("M1\tXPA\nM1\tXPC\n", "which of 'M1', 'XPA' is the set"),
        ("a\tx\tXPA\na\tx\tXPC\na\tx\tLIG4\n", "not like GMT"),
        ("a\tXPA\tXPC\nb\tXPC\tXPA\tLIG4\n", "second column holds genes"),
        ("a\tXPA\tXPC\nb\tLIG4\tTP53\n", "second column holds genes"),
        ("set\tgene\na\tXPA\na", "line 3 .*truncated"),
    ],
)
def test_what_could_be_misread_is_explained(tmp_path, text, message):
    (tmp_path / "sets.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        match_knowledge(["XPA", "XPC", "LIG4", "TP53"], tmp_path / "sets.txt")


def test_real_sets_without_their_descriptions_are_refused(real_data, tmp_path):
    sets = read_gene_sets(real_data / "groups/ReactomePathways.gmt").sets
    assert len(sets) == 2504
    (tmp_path / "bare.gmt").write_text("\n".join("\t".join([s.name, *s.genes]) for s in sets))
    with pytest.raises(InputError, match="second column holds genes"):
        read_gene_sets(tmp_path / "bare.gmt")
