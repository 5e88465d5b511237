"""The losses against their definitions."""

import jax
import numpy as np
import optax
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import logit

from fmgan_jax import paper
from fmgan_jax.hidden_items import logistic_loss
from fmgan_jax.settings import Settings


def test_the_papers_losses_on_a_worked_case(monkeypatch):
    real, verdicts = np.array([[1.0, 1.0]]), logit(np.array([[0.8], [0.3]]))
    monkeypatch.setattr(paper.Discriminator, "apply", lambda self, variables, condition, *rows: verdicts[-len(rows) :])
    generated = paper.rebuilt(real, real, np.log([[0.75, 0.25]]))
    updates = paper.updates(Settings(adversarial_weight=1.0, reconstruction_weight=0.3))
    of_discriminator, of_generator = (update.loss({"discriminator": {}}, generated, {}, None) for update in updates)
    np.testing.assert_allclose(of_discriminator, -np.log(0.8) - np.log(0.7), rtol=1e-5)
    np.testing.assert_allclose(of_generator, np.log(0.7) + 0.3 * 0.3125, rtol=1e-5)


@given(
    arrays(np.float32, (2, 6), elements=st.integers(-200, 200)), arrays(np.int8, (2, 6), elements=st.integers(-1, 1))
)
def test_logistic_loss_is_the_cross_entropy_of_the_items_not_shown(logits, marks):
    real, shown = (marks < 0).astype(np.float32), marks > 0

    def plain(logits):
        total = (optax.sigmoid_binary_cross_entropy(logits, real) * ~shown).sum(axis=1)
        return (total / np.sqrt(np.maximum(real.sum(axis=1), 1))).sum()

    ours = jax.value_and_grad(lambda logits: logistic_loss(logits, real, shown).sum())(logits)
    for got, expected in zip(ours, jax.value_and_grad(plain)(logits), strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-5)
