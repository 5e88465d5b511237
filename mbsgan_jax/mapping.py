"""The base user space, and the mapping from it to the interaction space or the social space."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from common.data.rows import Rows


class Person(NamedTuple):
    """What the generators know of a batch of users."""

    user: Array  # int32 [batch]
    shown: Rows  # the items that have a vector, valued by their weight, which is 0 if they are hidden
    circle: tuple[Rows, ...]  # the users they trust or are trusted by, in one or more parts
    size: Array  # [batch, 1]: 1 + the total weight of `shown`

    @property
    def circle_size(self) -> Array:
        return 1.0 + jnp.column_stack([rows.length for rows in self.circle]).sum(1, keepdims=True)

    @property
    def activity(self) -> Array:
        """[batch, 3]: a constant, and the sizes of the history and the circle on a log scale."""
        return jnp.hstack([jnp.ones_like(self.size), jnp.log(self.size) / 2 - 1, jnp.log(self.circle_size) / 2 - 1])

    def add_vouched(self, vouched: Rows, dense: Array, gain: Array | float = 1.0, place: Array | None = None) -> Array:
        """Adds to `dense` [batch, columns] the circle's rows of `vouched`, times `gain` [batch, 1]."""
        for rows in self.circle:
            dense = rows.add_product_to(vouched, dense, (gain * self.circle_size**-0.5)[:, 0], place)
        return dense


class Gains(nn.Module):
    """Positive weights [batch, 1] of a sum's terms, each a learnt power of the user's activity."""

    initial: tuple[float, ...]

    @nn.compact
    def __call__(self, person: Person) -> list[Array]:
        powers = self.param("powers", nn.initializers.zeros, (len(self.initial) * 3,)).reshape(3, -1)
        # Adam moves every parameter at about the same rate, and these few have ten times as far to go.
        return jnp.hsplit(jnp.array(self.initial) * jnp.exp(10 * person.activity @ powers), len(self.initial))


class BaseVectors(nn.Module):
    """A base vector computed from a user's items and their circle's, so that it serves new users too."""

    @nn.compact
    def __call__(self, person: Person, items: Array, vouched: Array) -> Array:
        """From the items' vectors [items, width] and what the circle vouches for [batch, head], to [batch, width]."""
        width = items.shape[1]
        taste = vouched @ jax.lax.stop_gradient(items[: vouched.shape[1]])
        (gain,) = Gains((0.5,))(person)
        learnt = nn.Dense(width, use_bias=False, kernel_init=nn.initializers.zeros)
        own = person.shown.dot(items) * person.size**-0.5
        return own + gain * taste + learnt(jnp.hstack([gain * taste, person.activity]))


class Mapping(nn.Module):
    """Equations 1 and 2: two layers, the last one linear. A residual mapping starts near the identity."""

    residual: bool

    @nn.compact
    def __call__(self, base: Array) -> Array:
        first, last = (nn.Dense(base.shape[1], kernel_init=nn.initializers.lecun_uniform()) for _ in range(2))
        mapped = last(nn.relu(first(base)))
        return base + 0.3 * mapped if self.residual else mapped
