"""The losses, one value per user. The two spaces share them."""

import jax
import jax.numpy as jnp
from jax import Array


def discriminator_loss(positive: Array, candidate: Array, negative: Array) -> Array:
    """Equations 8 and 14: the discriminator's scores [batch, k] should fall from positive to candidate to negative."""
    return (jax.nn.softplus(candidate - positive) + jax.nn.softplus(negative - candidate)).mean(1)


def generator_loss(logits: Array, positive: Array, candidate: Array) -> Array:
    """Equations 9 and 15, negated, as an expectation under the generator's softmax over its candidates' `logits`.

    The choice of the top k has no gradient, so the generator learns through that softmax alone.
    """
    reward = jax.lax.stop_gradient(jax.nn.softplus(candidate - positive))
    return -(jax.nn.softmax(logits) * reward).sum(1)


def likelihood_loss(logits: Array, hidden: Array, shown: Array) -> Array:
    """The logistic loss of telling `hidden` links from absent ones, among columns not `shown`. All [batch, columns].

    Each user's logits are first shifted so that the chances add up to the number of hidden links. Where all chances are
    small this is the loss of a softmax (equations 4 and 11). Unlike a softmax, it lets several targets be near certain.
    """
    count = hidden.sum(1, keepdims=True)
    logits = jnp.where(shown, -1e4, logits)
    logits -= jax.lax.stop_gradient(logits.max(1, keepdims=True))
    odds = jnp.exp(logits)
    share = odds / odds.sum(1, keepdims=True)
    scale = _matching_scale(jax.lax.stop_gradient(share), jnp.maximum(count, 1))
    log_odds = logits + jnp.log(scale / odds.sum(1, keepdims=True))
    return jnp.where(count[:, 0] > 0, (jnp.log1p(scale * share) - hidden * log_odds).sum(1), 0)


def _matching_scale(share: Array, count: Array) -> Array:
    """The factor that turns a softmax into odds whose chances add up to about `count`, by two fixed-point steps."""
    scale = count
    for _ in range(2):
        scale = count / (share / (1 + scale * share)).sum(1, keepdims=True)
    return scale
