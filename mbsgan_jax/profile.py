"""What our generators know of a user, and the base vector that they compute from it."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from common.model.rows import Rows

_POWER_STEP = 10  # Adam moves every parameter at about the same rate, and the powers have ten times as far to go
_NEIGHBOURS_GAIN = 0.5  # at the start, beside 1 for the user's own items


class Profile(NamedTuple):
    """A batch of users."""

    user: Array  # int32 [batch]
    shown: Rows  # the items that have a vector, valued by their weight, which is 0 if they are hidden
    neighbours: tuple[Rows, ...]  # the users they trust or are trusted by, in parts; valued 0 if hidden and else 1
    size: Array  # [batch, 1]: 1 + the total weight of `shown`
    degree: Array  # [batch, 1]: 1 + the number of neighbours that are not hidden

    @property
    def activity(self) -> Array:
        """[batch, 3]: a constant, the size and the degree, on a log scale that puts 1 to 55 between -1 and 1."""
        return jnp.hstack([jnp.ones_like(self.size), jnp.log(self.size) / 2 - 1, jnp.log(self.degree) / 2 - 1])

    def add_neighbour_counts(
        self, links: Rows, dense: Array, gain: Array | float = 1.0, place: Array | None = None
    ) -> Array:
        """Adds to `dense` [batch, columns] the neighbours' rows of `links`, times `gain` [batch, 1] / √degree."""
        for rows in self.neighbours:
            dense = rows.add_product_to(links, dense, (gain * self.degree**-0.5)[:, 0], place)
        return dense


class Gains(nn.Module):
    """Positive weights [batch, 1] of a sum's terms, each a learnt power of the user's activity."""

    initial: tuple[float, ...]

    @nn.compact
    def __call__(self, profile: Profile) -> list[Array]:
        powers = self.param("powers", nn.initializers.zeros, (len(self.initial) * 3,)).reshape(3, -1)
        return jnp.hsplit(jnp.array(self.initial) * jnp.exp(_POWER_STEP * profile.activity @ powers), len(self.initial))


class BaseVectors(nn.Module):
    """A base vector computed from a user's items and their neighbours', so that it serves new users too."""

    @nn.compact
    def __call__(self, profile: Profile, items: Array, neighbour_counts: Array) -> Array:
        """From the items' vectors [items, width] and the counts of the head items [batch, head], to [batch, width]."""
        taste = neighbour_counts @ jax.lax.stop_gradient(items[: neighbour_counts.shape[1]])
        (gain,) = Gains((_NEIGHBOURS_GAIN,))(profile)
        learnt = nn.Dense(items.shape[1], use_bias=False, kernel_init=nn.initializers.zeros)
        own = profile.shown.dot(items) * profile.size**-0.5
        return own + gain * taste + learnt(jnp.hstack([gain * taste, profile.activity]))
