"""The generator and the discriminator of each space."""

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from common.training.model import Tables
from mbsgan_jax.mapping import BaseVectors, Gains, Mapping, Person
from mbsgan_jax.sampling import Columns
from mbsgan_jax.settings import Settings
from mbsgan_jax.spaces import HEAD

_PAIRED = 256  # the most popular items, which have a free weight for each pair
_DISCRIMINATOR_WIDTH = 8
_SMALL = nn.initializers.normal(0.05)


class Generator(nn.Module):
    """Equations 3 and 10: the mapped user's vector times the target's, plus the target's bias.

    Beyond the paper, it adds the target's popularity and what the user's circle vouches for. These two rank the rare
    targets, which have too few links to train a vector.
    """

    settings: Settings
    targets: int

    def setup(self) -> None:
        count = min(self.settings.vectors, self.targets)
        self.vectors = self.param("vectors", _SMALL, (count, self.settings.width))
        self.bias = self.param("bias", nn.initializers.zeros, (count,))
        self.mapping = Mapping(residual=not self.settings.paper)
        self.gains = Gains((0.5, 3.0))

    def __call__(
        self, base: Array, person: Person, space: Tables, columns: Columns | None, vouched: Array | None = None
    ) -> tuple[Array, Array]:
        """The mapped vectors [batch, width], and logits for the `columns` or else for all targets.

        `vouched` [batch, columns] saves computing it again.
        """
        user = self.mapping(base) if self.settings.mapping else base
        if columns is None:
            logits = jnp.pad(
                self._product(user, self.vectors) + self.bias, ((0, 0), (0, self.targets - len(self.bias)))
            )
        else:
            vectors, bias = (jnp.take(part, columns.target, 0, fill_value=0) for part in (self.vectors, self.bias))
            logits = self._product(user, vectors) + bias
        if self.settings.paper:
            return user, logits
        popularity_gain, circle_gain = self.gains(person)
        if columns is None:  # adding in place saves a pass over the whole catalogue, but has no gradient
            return user, person.add_vouched(
                space["vouched"], logits + popularity_gain * space["popularity"], circle_gain
            )
        if vouched is None:
            vouched = person.add_vouched(space["vouched"], jnp.zeros_like(logits), place=columns.place)
        return user, logits + popularity_gain * space["popularity"][columns.target] + circle_gain * vouched

    def _product(self, user: Array, vectors: Array) -> Array:
        dtype = self.settings.dtype
        return jnp.matmul(user.astype(dtype), vectors.astype(dtype).T, preferred_element_type=jnp.float32)


class ItemPaths(nn.Module):
    """Direct terms from the shown items to the head items, for the detail that short vectors cannot hold."""

    @nn.compact
    def __call__(self, person: Person, space: Tables, hidden: Array | None) -> Array:
        """Logits [batch, head]. In training, `hidden` [batch, head] marks the items to be predicted."""
        co_rated = person.shown.dot(space["co_ratings"])
        if hidden is not None:  # the user is among the raters of their hidden items, which would give those away
            own = person.shown.dot(space["source"][:, None]) * space["user"][person.user, None] * space["target"]
            co_rated = jnp.maximum(co_rated - hidden * own, 0)
        inner, outer = Gains((5.0, 2.0))(person)
        logits = outer * jnp.log1p(inner * person.size**-0.5 * co_rated)
        count = min(_PAIRED, *space["co_ratings"].shape)
        pairs = self.param("pairs", nn.initializers.zeros, (count, count))
        return logits.at[:, :count].add(3 * person.size**-0.5 * person.shown.dense(count) @ pairs)


class ItemGenerator(nn.Module):
    """The generator of the interaction space. It also holds the base space, which both generators train."""

    settings: Settings
    users: int
    items: int

    @nn.compact
    def __call__(
        self,
        person: Person,
        space: Tables,
        columns: Columns | None = None,
        hidden: Array | None = None,
        dropout: Array | float = 1.0,
    ) -> tuple[Array, Array, Array]:
        """The base vectors and the mapped vectors [batch, width], and logits for the `columns` or all items."""
        generator = Generator(self.settings, self.items, name="generator")
        if self.settings.paper:
            base = nn.Embed(self.users, self.settings.width, embedding_init=_SMALL)(person.user) * dropout
            return base, *generator(base, person, space, columns)
        head = min(HEAD, self.items, self.settings.vectors)
        width, place = (head, None) if columns is None else (len(columns.target), columns.place)
        vouched = person.add_vouched(space["vouched"], jnp.zeros((len(person.user), width)), place=place)
        base = BaseVectors()(person, generator.vectors, vouched[:, :head]) * dropout
        user, logits = generator(base, person, space, columns, vouched)
        if self.settings.item_paths:
            paths = ItemPaths()(person, space, None if hidden is None else hidden[:, :HEAD])
            logits = logits.at[:, :HEAD].set(logits[:, :HEAD] + paths)
        return base, user, logits


class Discriminator(nn.Module):
    """Equations 7 and 13, with tables of its own. The rare targets share their last row."""

    settings: Settings
    targets: int

    @nn.compact
    def __call__(self, user: Array, targets: Array) -> Array:
        """Scores of `targets` [batch, draws] for the generator's mapped vectors [batch, width]."""
        count = min(self.settings.vectors + 1, self.targets)
        width = self.settings.width if self.settings.paper else _DISCRIMINATOR_WIDTH
        vectors, bias = self.param("vectors", _SMALL, (count, width)), self.param("bias", nn.initializers.zeros, count)
        targets = jnp.minimum(targets, count - 1)
        return (nn.Dense(width)(user)[:, None] * vectors[targets]).sum(2) + bias[targets]
