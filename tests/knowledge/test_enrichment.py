import numpy as np
import pytest
from scipy import stats

from quiredist.errors import InputError
from quiredist.knowledge.enrichment import Background, MatchedSets, describe_enrichment
from quiredist.knowledge.gene_sets import GeneSet, GeneSets

GENES = [f"G{i}" for i in range(300)]


def random_case(seed):
    rng = np.random.default_rng(seed)
    known = [*GENES, *(f"unmeasured{i}" for i in range(200))]
    sets = {f"s{i}": rng.choice(known, rng.integers(1, 40)).tolist() for i in range(80)}
    lists = {"a": sets["s0"] + GENES[:9], "empty": [], "b": sets["s1"] + GENES[-2:]}
    return sets, lists


def slow_p_values(sets, genes):
    chosen, p = set(genes) & set(GENES), {}
    for name, members in sets.items():
        if measured := set(members) & set(GENES):
            rest = set(GENES) - measured
            table = [[len(side & chosen), len(side - chosen)] for side in (measured, rest)]
            p[name] = stats.fisher_exact(table, alternative="greater").pvalue
    return p


@pytest.mark.parametrize("seed", range(3))
def test_p_and_q_values_equal_scipys(seed):
    sets, lists = random_case(seed)
    table = MatchedSets(Background(GENES), sets).test(lists)
    assert list(table["list"].unique()) == ["a", "b"]
    for name, rows in table.groupby("list"):
        p = slow_p_values(sets, lists[name])
        q = dict(zip(p, stats.false_discovery_control(list(p.values())), strict=True))
        shared = {s: sorted(set(sets[s]) & set(lists[name]) & set(GENES)) for s in sets}
        assert set(rows["set"]) == {s for s in sets if shared[s]}
        assert rows["p_value"].is_monotonic_increasing
        for row in rows.itertuples():
            assert row.p_value == stats.hypergeom.sf(
                row.overlap - 1, 300, row.set_size, row.list_size
            )
            assert (row.p_value, row.q_value) == pytest.approx((p[row.set], q[row.set]), rel=1e-9)
            assert row.genes.split(",") == shared[row.set]
            assert row.fold == pytest.approx((row.overlap / row.list_size) / (row.set_size / 300))
            assert row.sets_tested == len(p)


def test_pooled_lists_are_corrected_together():
    sets, lists = random_case(0)
    table = MatchedSets(Background(GENES), sets).test(lists, pooled=True)
    p = {(n, s): v for n, genes in lists.items() for s, v in slow_p_values(sets, genes).items()}
    q = dict(zip(p, stats.false_discovery_control(list(p.values())), strict=True))
    expected = [q[key] for key in zip(table["list"], table["set"], strict=True)]
    assert table["q_value"].tolist() == pytest.approx(expected)


def test_a_gene_counts_once_however_often_it_is_measured_or_named():
    background = Background(["TP53#1", "TP53#2", *GENES])
    sets = MatchedSets(background, {"s": ["TP53", "tp53", "TP53#2", "G1"]})
    [row] = sets.test({"a": ["TP53#2", "TP53#1", "Tp53", "G2", "G2"]}).itertuples()
    assert (row.background_size, row.set_size, row.list_size, row.overlap) == (301, 2, 2, 1)
    assert row.genes == "TP53"


def test_sets_that_share_a_name_stay_apart():
    given = [GeneSet(name, f"d{i}", ("G1",)) for i, name in enumerate(["s", "s", "s (2)"])]
    table = MatchedSets(Background(GENES), GeneSets("c", given, {})).test({"a": ["G1"]})
    assert dict(table[["set", "description"]].values) == {"s": "d0", "s (3)": "d1", "s (2)": "d2"}


def test_other_identifiers_are_refused_and_a_few_unknown_names_noted(caplog):
    with pytest.raises(InputError, match=r"'7157'.*same kind of identifier"):
        MatchedSets(Background(GENES), {"s": ["7157"]})
    sets = MatchedSets(Background(GENES), {"s": GENES[:5]})
    with pytest.raises(InputError, match="'a' holds no measured gene"):
        sets.test({"a": ["7157"]})
    assert sets.test({"a": ["G1", "typo"]})["list_size"].tolist() == [1]
    assert "1 of 2 names" in caplog.text


def test_the_summary_names_only_sets_that_pass():
    sets = MatchedSets(Background(GENES), {"small": GENES[:5], "large": GENES[4:]})
    text = describe_enrichment(sets.test({"a": GENES[:5], "b": GENES[-3:]}, {"a": "circular"}))
    assert "a (5 of 300 measured genes): 1 of 2 sets" in text
    assert "b (3 of 300 measured genes): none of 2 sets" in text
    assert "Caveat: circular" in text
    assert "small" in text
    assert "large" not in text
