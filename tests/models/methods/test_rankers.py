from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.feature_selection import RFE
from sklearn.metrics import mutual_info_score
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

import quiredist as qd
from quiredist.cohort.design import Design
from quiredist.errors import InputError
from quiredist.knowledge.matching import match_knowledge
from quiredist.models.methods import rankers, scans
from quiredist.models.training import Training
from quiredist.solvers import rfe, svc

SELECTORS = [getattr(qd, f"{n}Selector") for n in ("F", "Mic", "Mrmr", "Rfe", "Synergy", "Tsg")]


@pytest.fixture(autouse=True)
def exact_machines(monkeypatch):
    monkeypatch.setattr(svc, "TOLERANCE", 1e-6)  # so that close weights keep their true order


def with_ties(n_classes, n=70, p=14):
    rng = np.random.default_rng(n_classes)
    y = rng.permutation(n) % n_classes
    return np.round(rng.normal(size=(n, p)) + rng.normal(0, 0.5, (n_classes, p))[y], 1), y


def falling(items, merit):
    return sorted(items, key=lambda item: -round(merit(item), 9))


def greedy(first, p, merit):
    chosen = list(first)
    while rest := [g for g in range(p) if g not in chosen]:
        chosen.append(falling(rest, lambda g: merit(g, chosen))[0])
    return chosen


def naive_f(x, y):
    return falling(range(x.shape[1]), lambda g: stats.f_oneway(*(x[y == c, g] for c in set(y)))[0])


def naive_mic(x, y):
    return falling(range(x.shape[1]), lambda g: qd.mic(x[:, g], y))


def naive_synergy(x, y):
    pairs = falling(combinations(range(x.shape[1]), 2), lambda pair: qd.mic3d(*x.T[[*pair]], y))
    return list(dict.fromkeys(gene for pair in pairs for gene in pair))


def naive_mrmr(x, y):
    levels = [1 * (g > g.mean() + g.std()) - (g < g.mean() - g.std()) for g in x.T]
    relevance = [mutual_info_score(g, y) for g in levels]
    shared = np.array([[mutual_info_score(g, h) for g in levels] for h in levels])
    return greedy(
        [np.argmax(relevance)], len(levels), lambda g, s: relevance[g] / shared[g, s].mean()
    )


def naive_tsg(x, y):
    def chi2(a, b):
        less = (np.sign(x[:, b] - x[:, a]) + 1) / 2
        table = np.array([[less[y == c].sum(), (1 - less[y == c]).sum()] for c in set(y)])
        return stats.chi2_contingency(table, correction=False)[0] if table.sum(0).all() else 0

    best = falling(combinations(range(x.shape[1]), 2), lambda pair: chi2(*pair))[0]
    return greedy(best, x.shape[1], lambda g, chosen: sum(chi2(g, h) for h in chosen))


def naive_rfe(x, y, one_by_one=200):
    z, left, gone = stats.zscore(x), list(range(x.shape[1])), []
    while (p := len(left)) > 1:
        machine = SVC(kernel="linear", C=1000 / len(y) / p, tol=1e-4)
        targets = [1] if y.max() == 1 else set(y)
        merit = sum(machine.fit(z[:, left], y == c).coef_[0] ** 2 for c in targets)
        left = [left[i] for i in np.argsort(-merit)]
        keep = max(p - p // 10, one_by_one) if p > one_by_one else p - 1
        left, gone = left[:keep], left[keep:] + gone
    return left + gone


NAIVE = [naive_f, naive_mic, naive_mrmr, naive_rfe, naive_synergy, naive_tsg]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(("selector", "naive"), list(zip(SELECTORS, NAIVE, strict=True)))
def test_each_ranker_equals_a_brute_force_version(selector, naive, n_classes):
    x, y = with_ties(n_classes)
    expected = naive(x, y)
    for count in (1, 5, 200):
        assert selector(count).fit(x, y).ranked_genes_.tolist() == expected[:count]


def test_rfe_drops_a_tenth_at_a_time_and_agrees_with_scikit_learn(monkeypatch):
    x, y = with_ties(2, n=20, p=90)
    # With a hard margin the cost does not matter, so scikit-learn's fixed one serves.
    theirs = RFE(SVC(kernel="linear", C=1e3, tol=1e-6), n_features_to_select=40)
    theirs.fit(stats.zscore(x), y)
    np.testing.assert_array_equal(qd.RfeSelector(40).fit(x, y).get_support(), theirs.support_)
    monkeypatch.setattr(rfe, "ONE_BY_ONE", 20)
    assert qd.RfeSelector().fit(x, y).ranked_genes_.tolist() == naive_rfe(x, y, 20)


def test_synergy_scans_further_when_the_best_pairs_repeat_a_few_genes(monkeypatch):
    x, y = with_ties(2)
    genes = [f"g{g:02}" for g in range(14)]
    training = Training(x, Design.of(y), genes, match_knowledge(genes, None, None))
    monkeypatch.setattr(scans, "TOP", 3)
    assert rankers.by_synergy(training, 12).genes.tolist() == naive_synergy(x, y)[:12]


@pytest.mark.slow
@pytest.mark.parametrize("selector", SELECTORS)
def test_the_estimator_checks_pass(selector):
    results = check_estimator(selector(2), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("selector", SELECTORS)
def test_names_are_kept_and_settle_draws_and_constant_genes_are_left_out(selector):
    x, y = with_ties(2)
    x[:, 3], x[:, 7] = 0.1, x[:, 2]
    frame = pd.DataFrame(x, columns=list("abcdefghijklmn"))
    one, other = (
        f.columns[selector().fit(f, np.array(["no", "yes"])[y]).ranked_genes_].tolist()
        for f in (frame, frame.iloc[:, ::-1])
    )
    assert one == other
    assert sorted(one) == list("abcefghijklmn")
    kept = selector(4).set_output(transform="pandas").fit_transform(frame, y)
    pd.testing.assert_frame_equal(kept, frame[sorted(one[:4])])


def test_overlaps_count_shared_genes_and_refuse_to_mix_names_with_positions():
    x, y = with_ties(2)
    frame = pd.DataFrame(x, columns=list("abcdefghijklmn"))
    selector = qd.FSelector(5).fit(frame, y)
    best = frame.columns[selector.ranked_genes_]
    table = qd.overlaps({"f": selector, "mine": [best[0], best[0], best[3], "z"]})
    assert table.to_dict() == {"f": {"f": 5, "mine": 2}, "mine": {"f": 2, "mine": 3}}
    for bad in (qd.FSelector(5).fit(x, y), "abc", selector.get_support()):
        with pytest.raises(InputError):
            qd.overlaps({"f": selector, "bad": bad})


@pytest.mark.parametrize("settings", [{"n_genes": 0}, {"n_genes": 2.5}, {"pair_score": "mic"}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError, match=r"n_genes|score"):
        qd.SynergySelector(**settings).fit(*with_ties(2))
