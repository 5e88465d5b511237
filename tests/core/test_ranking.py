import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from common.errors import DivergedError
from common.evaluation.ranking import Audience, rank
from common.model.records import Query
from common.model.rows import Rows
from common.model.top_k import top_k

compiled_top_k = jax.jit(top_k, static_argnums=1)


def look_up(table, query):
    return table[query.user]


def audience_of(seen):
    rows = Rows.of(sparse.csr_array(seen.astype(np.float32)))
    return Audience(Query(np.arange(len(seen), dtype=np.int32), rows, rows), rows)


@given(st.integers(0, 2**16), st.sampled_from([50, 641, 1024, 3001]), st.sampled_from([2, 40, 10**6]))
def test_top_k_is_a_stable_sort(seed, width, levels):
    scores = np.random.default_rng(seed).integers(levels, size=(4, width)).astype(np.float32)
    columns, values = compiled_top_k(scores, 5)
    np.testing.assert_array_equal(columns, np.argsort(-scores, kind="stable")[:, :5])
    np.testing.assert_array_equal(values, -np.sort(-scores)[:, :5])


@pytest.mark.parametrize("count", [0, 1, 7, 9000])
def test_lists_hold_the_best_eligible_items_for_any_number_of_users(count):
    rng = np.random.default_rng(count)
    scores, seen = rng.normal(size=(30, 8)).astype(np.float32), rng.random((30, 8)) < np.linspace(0, 1.1, 30)[:, None]
    rows, offset = rng.integers(30, size=count), np.array([0, 0, -np.inf, 0, 0.5, 0, 0, 0], np.float32)
    lists = rank(look_up, scores, 8, audience_of(seen), rows, 5, offset)
    eligible = np.where(seen, -np.inf, scores + offset)[rows]
    best = np.argsort(-eligible, kind="stable")[:, :5]
    np.testing.assert_array_equal(lists.columns, np.where(np.take_along_axis(eligible, best, 1) > -np.inf, best, -1))


@pytest.mark.parametrize("bad", [np.nan, -np.nan, np.inf])
def test_a_score_that_is_not_finite_is_an_error(bad):
    scores = np.array([[1, 2, bad, 3]], np.float32)
    with pytest.raises(DivergedError):
        rank(look_up, scores, 4, audience_of(np.zeros((1, 4))), np.array([0]), 4)
