"""The game of IRGAN and DASO: a generator's softmax picks columns, and a discriminator tells them from a user's own.

Both losses take their expectation over the picks exactly, which costs no more than sampling and has none of its noise.
Every array is [batch, pool], and every loss [batch].
"""

import jax
import jax.numpy as jnp
from jax import Array


def shares(marks: Array) -> Array:
    """The weight of each positive. A user counts by the square root of their number of positives."""
    return marks * jax.lax.rsqrt(jnp.maximum(marks.sum(1, keepdims=True), 1))


def likelihood_loss(logits: Array, real: Array) -> Array:
    return -jnp.sum(real * jax.nn.log_softmax(logits), 1)


def discriminator_loss(verdicts: Array, logits: Array, real: Array) -> Array:
    """Cross-entropy on the positives and on as many picks."""
    fake = real.sum(1, keepdims=True) * jax.nn.softmax(logits)
    return jnp.sum((real + fake) * jax.nn.softplus(verdicts) - real * verdicts, 1)


def policy_loss(rewards: Array, logits: Array, real: Array) -> Array:
    """Minus the picks' expected reward. Its gradient is the mean of the policy gradient's samples."""
    return -real.sum(1) * jnp.sum(jax.nn.softmax(logits) * rewards, 1)
