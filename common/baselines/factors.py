"""Matrix factorisation: a vector for each user, and a vector and a bias for each thing that users choose."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from common.data.dataset import Shape
from common.model.records import ItemVectors, Params, Schedule, Scoring, Tables, Vectors, by_vectors

_SPREAD = 0.05  # of the first vectors, as in IRGAN's release: their products start near 0
_STEPS_IN_AN_EPOCH, _LARGEST_BATCH = 8, 2048


def small_vectors(key: Array, shape: tuple[int, ...], dtype: Any = jnp.float32) -> Array:
    return jax.random.uniform(key, shape, dtype, -_SPREAD, _SPREAD)


class Factors(NamedTuple):
    users: Array  # [users, size]
    items: Array  # [items, size]
    bias: Array  # [items]

    def of_own_items(self, users: Array, items: Array) -> Array:
        """The scores [batch, n] that `users` [batch] give to their own `items` [batch, n]."""
        return jnp.sum(self.users[users, None] * self.items[items], 2) + self.bias[items]

    def of_shared_items(self, users: Array | slice, items: Array) -> Array:
        """The scores [batch, n] that `users` [batch] all give to `items` [n]."""
        return self.users[users] @ self.items[items].T + self.bias[items]


class Factorisation(nn.Module):
    users: int
    items: int
    size: int

    @nn.compact
    def __call__(self) -> Factors:
        return Factors(
            self.param("users", small_vectors, (self.users, self.size)),
            self.param("items", small_vectors, (self.items, self.size)),
            self.param("bias", nn.initializers.zeros, (self.items,)),
        )


def factors_in(variables: Mapping[str, Any]) -> Factors:
    """What a `Factorisation` with these variables returns."""
    return Factors(**variables["params"])


def scoring(freeze: Callable[[Params, Tables], Factors]) -> Scoring[Factors]:
    vectors: Vectors[Factors] = Vectors(
        lambda factors, query: factors.users[query.user], lambda factors: ItemVectors(factors.items, factors.bias)
    )
    return by_vectors(freeze, vectors)


def schedule_by_users(shape: Shape, epochs: int, warm_up: int = 0) -> Schedule:
    """For examples that are users. Adam passes over whole tables at each step, so a few large steps are fastest."""
    batch_size = min(-(-shape.users // _STEPS_IN_AN_EPOCH), _LARGEST_BATCH)
    return Schedule(warm_up + epochs, batch_size, warm_up=warm_up, averaging=0.8)
