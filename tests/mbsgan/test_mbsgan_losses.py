import jax
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, log_softmax

from mbsgan_jax import game
from mbsgan_jax.likelihood import likelihood_loss

likelihood_and_gradient = jax.jit(jax.value_and_grad(lambda *arguments: likelihood_loss(*arguments).sum()))


def test_the_games_follow_equations_8_and_9():
    positive, candidate, negative = np.random.default_rng(0).normal(size=(3, 4, 5))
    above, below = np.log(expit(positive - candidate)), np.log(expit(candidate - negative))
    np.testing.assert_allclose(game.discriminator_loss(positive, candidate, negative), -(above + below).mean(1), 1e-5)
    np.testing.assert_allclose(game.generator_loss(np.zeros((4, 5)), positive, candidate), above.mean(1), 1e-5)


def test_the_generator_moves_towards_the_candidate_that_fools_the_discriminator():
    def loss(logits, candidate):
        return game.generator_loss(logits, np.zeros((1, 3)), candidate).sum()

    by_logit, by_score = jax.jit(jax.grad(loss, (0, 1)))(np.zeros((1, 3)), np.array([[-1.0, 2.0, 0.0]]))
    np.testing.assert_array_equal(by_logit < 0, [[False, True, False]])
    assert not by_score.any()


def test_small_chances_give_the_gradient_of_a_softmax():
    logits, hidden = np.random.default_rng(0).normal(size=(1, 5000)), np.arange(5000)[None] < 3
    _, gradient = likelihood_and_gradient(logits, hidden, np.zeros_like(hidden))
    np.testing.assert_allclose(gradient, 3 * np.exp(log_softmax(logits)) - hidden, rtol=0.03)


@given(st.integers(0, 2**16), st.sampled_from([1, 300]))
def test_the_likelihood_is_finite_and_ignores_a_shift_and_the_shown_columns(seed, spread):
    rng = np.random.default_rng(seed)
    logits, marks = rng.normal(0, spread, (5, 9)), rng.integers(-1, 2, (5, 9))
    marks[:3] = [[1], [-1], [0]]  # all shown, all hidden, none of either
    loss, gradient = likelihood_and_gradient(logits, marks < 0, marks > 0)
    assert np.isfinite(loss) and not gradient[0].any() and not gradient[2].any()
    np.testing.assert_allclose(gradient.sum(1), 0, atol=1e-4)
    moved, _ = likelihood_and_gradient(logits + 5 + 7 * (marks > 0), marks < 0, marks > 0)
    np.testing.assert_allclose(moved, loss, rtol=1e-4)
