"""The likelihood that our recipe adds to each generator's loss."""

import jax
import jax.numpy as jnp
from jax import Array

_NEVER = -1e4  # a logit whose exponential is 0, and which unlike -inf can be multiplied by 0
_FIXED_POINT_STEPS = 2


def likelihood_loss(logits: Array, hidden: Array, shown: Array) -> Array:
    """The logistic loss of telling `hidden` links from absent ones, among columns not `shown`. All [batch, columns].

    Each user's logits are first shifted so that the chances add up to the number of hidden links. Where all chances are
    small this is the loss of a softmax (equations 4 and 11). Unlike a softmax, it lets several targets be near certain.
    """
    count = hidden.sum(1, keepdims=True)
    logits = jnp.where(shown, _NEVER, logits)
    logits -= jax.lax.stop_gradient(logits.max(1, keepdims=True))
    odds = jnp.exp(logits)
    share = odds / odds.sum(1, keepdims=True)
    scale = _matching_scale(jax.lax.stop_gradient(share), jnp.maximum(count, 1))
    log_odds = logits + jnp.log(scale / odds.sum(1, keepdims=True))
    return jnp.where(count[:, 0] > 0, (jnp.log1p(scale * share) - hidden * log_odds).sum(1), 0)


def _matching_scale(share: Array, count: Array) -> Array:
    """The factor that turns a softmax into odds whose chances add up to about `count`, by fixed-point steps."""
    scale = count
    for _ in range(_FIXED_POINT_STEPS):
        scale = count / (share / (1 + scale * share)).sum(1, keepdims=True)
    return scale
