"""Modelling only the most popular items of a large catalogue, whose codes come first."""

import jax.numpy as jnp
from jax import Array

from common.data.dataset import Shape


def capped(head: int, shape: Shape) -> list[str]:
    """The label of a run that models only `head` items, if there are more."""
    return [f"capped at {head:,} items"] if head < shape.items else []


def with_tail(scores: Array, items: int) -> Array:
    """Widens the scores [batch, head] of the most popular items. The others tie for last, so popularity orders them."""
    last = scores.min(1, keepdims=True)
    return jnp.hstack([scores, jnp.broadcast_to(last, (len(scores), items - scores.shape[1]))])
