"""The losses against their definitions."""

import jax
import numpy as np
import optax
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import logit

from fmgan_jax import losses


def test_the_papers_losses_on_a_worked_case():
    on_real, on_fake = logit(np.array([0.8])), logit(np.array([0.3]))
    np.testing.assert_allclose(losses.discriminator_loss(on_real, on_fake), -np.log(0.8) - np.log(0.7), rtol=1e-5)
    np.testing.assert_allclose(losses.adversarial_loss(on_fake), np.log(0.7), rtol=1e-5)
    np.testing.assert_allclose(losses.squared_error(np.array([[0.75, 0.25]]), np.array([[1.0, 1.0]])), 0.3125)


@given(
    arrays(np.float32, (2, 6), elements=st.integers(-200, 200)), arrays(np.int8, (2, 6), elements=st.integers(-1, 1))
)
def test_logistic_loss_is_the_cross_entropy_of_the_items_not_shown(logits, marks):
    real, shown = (marks < 0).astype(np.float32), marks > 0

    def plain(logits):
        total = (optax.sigmoid_binary_cross_entropy(logits, real) * ~shown).sum(axis=1)
        return (total / np.sqrt(np.maximum(real.sum(axis=1), 1))).sum()

    ours = jax.value_and_grad(lambda logits: losses.logistic_loss(logits, real, shown).sum())(logits)
    for got, expected in zip(ours, jax.value_and_grad(plain)(logits), strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-5)
