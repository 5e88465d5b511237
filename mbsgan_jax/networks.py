"""The generator and the discriminator of each space."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from common.training.model import Tables
from mbsgan_jax.mapping import BaseVectors, Gains, Mapping, Person
from mbsgan_jax.settings import Settings
from mbsgan_jax.spaces import HEAD
from mbsgan_jax.tasks import Task

_PAIRED = 256  # the most popular items, which have a free weight for each pair
_DISCRIMINATOR_WIDTH = 7
_SMALL = nn.initializers.variance_scaling(0.1, "fan_out", "uniform")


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
        self, base: Array, person: Person, space: Tables, task: Task | None, vouched: Array | None = None
    ) -> tuple[Array, Array]:
        """The mapped vectors [batch, width], and logits for the task's columns or else for all targets.

        `vouched` [batch, columns] saves computing it again.
        """
        user = self.mapping(base) if self.settings.mapping else base
        if task is None:
            rare = self.targets - len(self.bias)
            logits = jnp.pad(self._product(user, self.vectors) + self.bias, ((0, 0), (0, rare)))
        else:
            vectors, bias = (jnp.take(part, task.target, 0, fill_value=0) for part in (self.vectors, self.bias))
            logits = self._product(user, vectors) + bias
        if self.settings.paper:
            return user, logits
        popularity_gain, circle_gain = self.gains(person)
        logits += popularity_gain * (space["popularity"] if task is None else space["popularity"][task.target])
        if task is None:  # adding in place saves a pass over the whole catalogue, but has no gradient
            return user, person.add_vouched(space["vouched"], logits, circle_gain)
        if vouched is None:
            vouched = person.add_vouched(space["vouched"], jnp.zeros_like(logits), place=task.place)
        return user, logits + circle_gain * vouched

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
        task: Task | None = None,
        dropout: Array | float = 1.0,
    ) -> tuple[Array, Array, Array]:
        """The base vectors and the mapped vectors [batch, width], and logits for the task's columns or all items."""
        generator = Generator(self.settings, self.items, name="generator")
        if self.settings.paper:
            base = nn.Embed(self.users, self.settings.width, embedding_init=_SMALL, name="base")(person.user) * dropout
            return base, *generator(base, person, space, task)
        head = min(HEAD, self.items, self.settings.vectors)
        if task is None:
            vouched = person.add_vouched(space["vouched_head"], jnp.zeros((len(person.user), head)))
        else:
            vouched = person.add_vouched(space["vouched"], jnp.zeros(task.shown.shape), place=task.place)
        base = BaseVectors()(person, generator.vectors, vouched[:, :head]) * dropout
        user, logits = generator(base, person, space, task, vouched)
        if self.settings.item_paths:
            paths = ItemPaths()(person, space, None if task is None else task.hidden[:, :HEAD])
            logits = jax.lax.dynamic_update_slice(logits, logits[:, :HEAD] + paths, (0, 0))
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
        table = self.param("targets", _SMALL, (count, width + 1))  # the last column is the bias
        user = jnp.pad(nn.Dense(width, use_bias=False, kernel_init=_SMALL)(user), ((0, 0), (0, 1)), constant_values=1)
        return (user[:, None] * table.take(targets, 0, mode="clip")).sum(2)
