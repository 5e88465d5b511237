"""FMGAN's losses, each of shape [batch]. The discriminator's outputs are logits."""

import jax
import jax.numpy as jnp
from jax import Array


def discriminator_loss(on_real: Array, on_fake: Array) -> Array:
    """Equation 10: -log D(real) - log(1 - D(fake))."""
    return jax.nn.softplus(-on_real) + jax.nn.softplus(on_fake)


def squared_error(fake: Array, real: Array) -> Array:
    """Equation 11, on [batch, items]."""
    return jnp.mean((fake - real) ** 2, axis=1)


def adversarial_loss(on_fake: Array) -> Array:
    """Equation 12: log(1 - D(fake))."""
    return -jax.nn.softplus(on_fake)


def logistic_loss(logits: Array, real: Array, shown: Array) -> Array:
    """The default's stand-in for equation 11: the cross-entropy of "is this item hidden?" over the items not shown.

    Dividing by the root of the hidden count lies between weighing all ratings alike and weighing all users alike.
    """
    total = jnp.sum(jnp.where(shown, 0, _softplus(logits)) - real * logits, axis=1)
    return total * jax.lax.rsqrt(jnp.maximum(real.sum(axis=1), 1))


@jax.custom_jvp
def _softplus(x: Array) -> Array:
    """`jax.nn.softplus` without log1p, which on a CPU takes a tenth of a training step."""
    return jnp.maximum(x, 0) + jnp.log(1 + jnp.exp(-jnp.abs(x)))


_softplus.defjvps(lambda tangent, _, x: tangent * jax.nn.sigmoid(x))
