import numpy as np
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from common.data.interactions import Interactions
from common.evaluation import metrics
from common.evaluation.ratings import errors, fit_biases
from common.evaluation.statistics import paired_p_values


def test_a_worked_case():
    relevant = sparse.csr_array(np.array([[0, 1, 0, 1, 1, 1], [1, 0, 0, 0, 0, 0]]))
    hits = metrics.find_hits(np.array([[0, 1, 3], [2, -1, -1]]), relevant)
    assert hits.tolist() == [[False, True, True], [False, False, False]]
    got = metrics.accuracy(hits, np.array([4, 1]), 3)
    second, third = 1 / np.log2(3), 1 / 2
    expected = {"precision": 2 / 3, "recall": 1 / 2, "mrr": 1 / 2, "ndcg": (second + third) / (1 + second + third)}
    for name, value in expected.items():
        assert got[name] == pytest.approx([value, 0])


@given(st.permutations(range(30)), st.sets(st.integers(0, 35), min_size=1), st.integers(1, 12), st.integers(1, 12))
def test_accuracy_agrees_with_trec_eval(order, relevant, length, k):
    listed = order[:length]
    judged = pytrec_eval.RelevanceEvaluator(
        {"user": {str(item): 1 for item in relevant}}, {f"P.{k}", f"recall.{k}", f"ndcg_cut.{k}", "recip_rank"}
    ).evaluate({"user": {str(item): -float(place) for place, item in enumerate(listed[:k])}})["user"]
    truth = sparse.csr_array(np.isin(np.arange(36), list(relevant))[None])
    ours = metrics.accuracy(metrics.find_hits(np.array([listed]), truth), np.array([len(relevant)]), k)
    names = {"precision": f"P_{k}", "recall": f"recall_{k}", "ndcg": f"ndcg_cut_{k}", "mrr": "recip_rank"}
    assert {name: ours[name][0] for name in names} == pytest.approx({name: judged[key] for name, key in names.items()})


def test_exposure():
    popularity = np.array([40, 30, 20, 10])
    assert metrics.exposure(np.array([[0, 1], [2, 3]]), popularity) == {"coverage": 1, "gini": 0, "popularity": 25}
    assert metrics.exposure(np.array([[0, -1], [0, -1]]), popularity) == {
        "coverage": 0.25,
        "gini": 0.75,
        "popularity": 40,
    }


def test_tail_recall_leaves_out_the_head_and_users_who_want_only_the_head():
    relevant = sparse.csr_array(np.array([[1, 1, 1, 0, 0], [1, 0, 0, 0, 0]], np.float32))
    lists = np.array([[0, 1], [0, 4]])
    assert metrics.tail_recall(lists, metrics.find_hits(lists, relevant), relevant, np.array([9, 1, 1, 1, 1])) == 0.5


def test_biases_recover_additive_ratings():
    user, item = (part.ravel().astype(np.int32) for part in np.indices((6, 5)))
    rating = (3 + 0.2 * user - 0.3 * item).astype(np.float32)
    biases = fit_biases(Interactions(user, item, rating, rating > 0, (6, 5)), shrinkage=1e-6)
    assert errors(biases.predict(user, item), rating)["rmse"] < 1e-4
    assert biases.predict(np.array([6]), np.array([99])) == pytest.approx(rating.mean())
    assert errors(np.array([1, 5]), np.array([2, 2])) == pytest.approx({"mae": 2, "rmse": 5**0.5})


def test_p_values_are_paired_and_corrected():
    rng = np.random.default_rng(0)
    leader = rng.random(200)
    worse = leader - 0.002 + rng.normal(0, 0.01, 200)
    found = paired_p_values({"leader": leader, "worse": worse, "same": leader}, "leader")
    assert found == pytest.approx({"worse": 2 * stats.ttest_rel(leader, worse).pvalue, "same": 1})
