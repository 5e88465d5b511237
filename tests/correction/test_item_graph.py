"""The item graph's tables, against dense arithmetic."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import gan_recsys
from common.data import item_graph
from common.data.events import Events


def random_positives(seed, users=30, items=20):
    return sparse.csr_array((np.random.default_rng(seed).random((users, items)) < 0.3).astype(np.float32))


def dense_graph(positives):
    dense = positives.toarray()
    links = dense / np.sqrt(np.maximum(dense.sum(1, keepdims=True), 1) * np.maximum(dense.sum(0), 1))
    return links.T @ links


@given(st.integers(0, 999), st.integers(1, 25))
def test_an_item_keeps_its_strongest_links(seed, count):
    positives = random_positives(seed)
    kept, whole = item_graph.held_together(positives, count).toarray(), dense_graph(positives)
    np.testing.assert_allclose(kept[kept != 0], whole[kept != 0], rtol=1e-5)
    np.testing.assert_allclose(np.sort(kept)[:, -count:], np.sort(whole)[:, -count:], rtol=1e-5)
    assert (kept != 0).sum(1).max() <= count


def test_a_very_long_history_is_sampled(monkeypatch):
    monkeypatch.setattr(item_graph, "_LONGEST_HISTORY", 20)
    positives = sparse.csr_array(np.ones((1, 400), np.float32))
    assert 10**2 < item_graph.held_together(positives, 400).nnz < 35**2 and positives.nnz == 400


@given(st.integers(0, 999))
def test_the_spectrum_spans_the_graph_with_its_smoothest_vectors_first(seed):
    positives = random_positives(seed, users=8)
    vectors, graph = item_graph.spectrum(positives, 12, seed), dense_graph(positives)
    np.testing.assert_allclose(vectors @ vectors.T @ graph, graph, atol=1e-3)
    np.testing.assert_allclose(np.diag(vectors.T @ graph @ vectors), np.linalg.eigvalsh(graph)[::-1][:12], atol=0.05)
    assert not vectors[:, 8:].any()


def test_nothing_follows_an_item_from_another_users_events():
    events = Events(np.array([0, 0, 0, 1, 1]), np.array([0, 1, 2, 3, 0]), (2, 4))
    expected = np.zeros((4, 4))
    expected[0, 1], expected[1, 2], expected[0, 2], expected[3, 0] = 2**-0.5, 1, 0.5 * 2**-0.5, 2**-0.5
    np.testing.assert_allclose(item_graph.followed_by(events, np.array([1, 0.5])).toarray(), expected, rtol=1e-6)


def test_gfcf_follows_its_formula():
    blocks = sparse.block_diag([random_positives(seed, 60, 6) + sparse.eye_array(60, 6) > 0 for seed in range(3)])
    settings = {"model.factors": 3, "data.validation_fraction": 0}
    lists = gan_recsys.fit(sparse.csr_array(blocks).astype(float), "gfcf", settings=settings).recommend(top_n=2)
    graph, root = dense_graph(blocks), np.sqrt(blocks.toarray().sum(0))
    vectors = np.linalg.eigh(graph)[1][:, -3:]
    scores = blocks @ (graph + 0.3 * vectors @ vectors.T / root[:, None] * root)
    assert lists["score"].to_numpy() == pytest.approx(scores[lists["user"], lists["item"]], abs=0.03)


def test_two_steps_go_by_way_of_a_third_item():
    links = np.random.default_rng(0).random((9, 9)).astype(np.float32)
    between = links * (1 - np.eye(9))
    kept = item_graph.two_steps(sparse.csr_array(links), 4).toarray()
    np.testing.assert_allclose(np.sort(kept)[:, -4:], np.sort(between @ between)[:, -4:], rtol=1e-5)
    assert (np.count_nonzero(kept, axis=1) == 4).all()
