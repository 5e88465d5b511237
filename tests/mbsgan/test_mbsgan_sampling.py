from types import SimpleNamespace

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from common.model.pools import widening_pool
from mbsgan_jax.sampling import sample_pairs, sampling_tables
from mbsgan_jax.settings import Settings
from mbsgan_jax.spaces import make_spaces

USERS, TARGETS = 7, 6
DRAWS = 60  # a multiple of every possible pool size, so that an even grid draws a pool's members equally often


def draw(pools):
    """How often each user draws each target as a positive and as a negative, and who plays."""
    grid = np.tile((np.arange(DRAWS, dtype=np.float32) + 0.5) / DRAWS, (USERS, 2))
    *drawn, plays = jax.jit(sample_pairs)(pools, np.arange(USERS), grid)
    return *((np.asarray(part)[:, :, None] == np.arange(USERS)).mean(1) for part in drawn), np.asarray(plays)


def evenly(wanted, fallback):
    pool = wanted if wanted.any() else fallback
    return pool / pool.sum()


@given(st.integers(0, 2**16), st.booleans())
def test_draws_are_even_over_the_papers_pools(seed, by_popularity):
    rng = np.random.default_rng(seed)
    links = rng.random((USERS, TARGETS)) < rng.random(TARGETS)
    links[0], links[1] = False, True
    matrix = sparse.csr_array(links.astype(np.float32))
    positives, negatives, plays = draw(sampling_tables(matrix, matrix, by_popularity))
    popular = links.sum(0) > links.sum(0).mean()
    np.testing.assert_array_equal(plays, links.any(1) & ~links.all(1))
    for user in np.flatnonzero(plays):
        own = links[user]
        np.testing.assert_allclose(positives[user, :TARGETS], evenly(own & ~popular & by_popularity, own))
        np.testing.assert_allclose(negatives[user, :TARGETS], evenly(~own & popular & by_popularity, ~own))


def test_social_draws_are_friends_and_strangers_but_never_oneself():
    trust = np.roll(np.eye(USERS, dtype=np.float32), 1, 1)
    trust[:5, 6] = 1  # the most trusted user comes last, and must be recoded
    social = make_spaces(
        Settings(vectors=8), SimpleNamespace(positives=sparse.csr_array(trust), trust=sparse.csr_array(trust))
    )["social"]
    positives, negatives, plays = draw(social["sampling"])
    assert plays.all() and social["rank"][6] == 0
    assert not (positives[:, social["rank"]] * (1 - trust)).any()
    assert not (negatives[:, social["rank"]] * (trust + np.eye(USERS))).any()


@pytest.mark.parametrize("targets", [3, 8, 10, 500])
def test_columns_hold_the_head_and_reach_every_target_with_a_chance_that_falls(targets):
    grid = np.tile((np.arange(1000)[:, None] + 0.5) / 1000, 6)
    target, place, _ = map(np.asarray, jax.jit(jax.vmap(lambda uniform: widening_pool(uniform, targets, 8)))(grid))
    chance = np.bincount(target.ravel(), minlength=targets) / len(grid)
    assert len(chance) == targets and (chance[:8] == 1).all() and chance.min() > 0
    assert (np.diff(chance) < 0.002).all() and (np.diff(target) > 0).all()
    assert (np.take_along_axis(place, target, 1) == np.arange(target.shape[1])).all()
    assert ((place < target.shape[1]).sum(1) == target.shape[1]).all()
