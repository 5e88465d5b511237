"""Matrix factorisation: a vector for each user, and a vector and a bias for each thing that users choose."""

import jax
import jax.numpy as jnp
from jax import Array

from common.training.model import Query

Factors = dict[str, Array]  # "users" [users, size], "items" [items, size] and "bias" [items]


def random_vectors(key: Array, count: int, size: int) -> Array:
    return jax.random.uniform(key, (count, size), minval=-0.05, maxval=0.05)


def init(key: Array, users: int, items: int, size: int) -> Factors:
    vectors = random_vectors(key, users + items, size)
    return {"users": vectors[:users], "items": vectors[users:], "bias": jnp.zeros(items)}


def of_own_items(factors: Factors, users: Array, items: Array) -> Array:
    """The scores [batch, n] that `users` [batch] give to their own `items` [batch, n]."""
    return jnp.sum(factors["users"][users, None] * factors["items"][items], 2) + factors["bias"][items]


def of_shared_items(factors: Factors, users: Array | slice, items: Array | slice) -> Array:
    """The scores [batch, n] that `users` [batch] all give to `items` [n]."""
    return factors["users"][users] @ factors["items"][items].T + factors["bias"][items]


def score(factors: Factors, query: Query) -> Array:
    return of_shared_items(factors, query.user, slice(None))
