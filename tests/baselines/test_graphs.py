"""The sparse graphs of the social baselines against dense formulas."""

from unittest import mock

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from common.baselines import motifs, neighbours, rsgan, sbpr
from common.data import item_graph


@st.composite
def data(draw):
    """Dense positives and trust."""
    users, rng = draw(st.integers(2, 12)), np.random.default_rng(draw(st.integers(0, 1000)))
    positives = rng.random((users, 15)) < draw(st.sampled_from([0.1, 0.7]))
    trust = (rng.random((users, users)) < draw(st.sampled_from([0, 0.2, 0.6]))) & ~np.eye(users, dtype=bool)
    return positives.astype(np.float32), trust.astype(np.float32)


def off_diagonal(matrix):
    return matrix * (1 - np.eye(len(matrix)))


@given(data())
def test_esrfs_graph_is_the_sum_of_trust_and_the_ten_motifs(data):
    x, s = data
    b = s * s.T
    u, shared = s - b, off_diagonal(x @ x.T)
    halves = [
        u @ u * u.T,
        b @ u * u.T + u @ b * u.T + u @ u * b,
        b @ b * u + b @ u * b + u @ b * b,
        u @ u * u + u @ u.T * u + u.T @ u * u,
    ]
    wholes = [b @ b * b, u @ b * u + b @ u.T * u.T + u.T @ u * b, u.T @ b * u.T + b @ u * u + u @ u.T * b]
    with_items = [shared * b, shared * u, shared * (shared > 5)]
    expected = s + sum(half + half.T for half in halves) + sum(wholes) + sum(with_items)
    graph = motifs.motif_graph(sparse.csr_array(x), sparse.csr_array(s), len(s))
    np.testing.assert_array_equal(graph.toarray(), expected)


@given(data(), st.integers(1, 5))
def test_the_strongest_entries_are_each_rows_largest(data, count):
    x = data[0]
    with mock.patch.object(item_graph, "BLOCK", 5):
        kept = neighbours.closest(sparse.csr_array(x), sparse.csr_array(x.T), count)
    (columns, values), product = neighbours.as_table(kept, count), off_diagonal(x @ x.T)
    np.testing.assert_array_equal(np.sort(values), np.sort(np.pad(product, ((0, 0), (0, count))))[:, -count:])
    np.testing.assert_array_equal(np.take_along_axis(product, columns, 1)[values > 0], values[values > 0])


@given(data())
def test_rsgans_seeds_are_where_the_walks_end(data):
    x, s = data

    def walk(matrix):
        return matrix / np.maximum(matrix.sum(1, keepdims=True), 1e-20)

    item, trust = off_diagonal(walk(x) @ walk(x.T)), walk(s)
    ends = off_diagonal(item + trust + trust @ trust + trust @ walk(s.T) + trust @ item)
    seeds = rsgan.seed_friends(sparse.csr_array(x), sparse.csr_array(s), len(s))
    np.testing.assert_allclose(seeds.toarray(), walk(ends), atol=1e-6)


@given(data())
def test_sbpr_counts_the_friends_who_have_each_item_that_a_user_lacks(data):
    x, s = data
    social, expected = sbpr.social_items(sparse.csr_array(x), sparse.csr_array(s)), s @ x * (1 - x)
    np.testing.assert_array_equal(social.toarray(), expected)
    assert social.nnz == np.count_nonzero(expected)
