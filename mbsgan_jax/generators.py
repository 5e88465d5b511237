"""Our generator of each space."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from common.model.records import Tables
from mbsgan_jax.game import SMALL, product
from mbsgan_jax.mapping import Mapping
from mbsgan_jax.profile import BaseVectors, Gains, Profile
from mbsgan_jax.settings import HEAD, Settings
from mbsgan_jax.tasks import Task

_RESIDUAL = 0.3  # the mapping's share beside the base vector itself, so that it starts near the identity
_PAIRED = 256  # the most popular items, which have a free weight for each pair
_PAIR_STEP = 3  # makes those weights learn this much faster than the vectors
# The learnt gains' first values: of popularity and the neighbours' counts, and inside and outside the co-ratings' log.
_GAINS, _CO_RATING_GAINS = (0.5, 3.0), (5.0, 2.0)
# Likewise of the social generator's own logit, of trusting the user, and inside and outside the common neighbours' log.
_SOCIAL_GAINS = (0.5, 4.0, 30.0, 1.5)


class Generator(nn.Module):
    """Equations 3 and 10, plus the target's popularity and its count among the user's neighbours.

    These two rank the rare targets, which have too few links to train a vector.
    """

    settings: Settings
    targets: int
    with_vector: int  # the most popular targets

    def setup(self) -> None:
        count = min(self.with_vector, self.targets)
        self.vectors = self.param("vectors", SMALL, (count, self.settings.width))
        self.bias = self.param("bias", nn.initializers.zeros, (count,))
        self.mapping = Mapping()
        self.gains = Gains(_GAINS)

    def __call__(
        self, base: Array, profile: Profile, space: Tables, task: Task | None, counts: Array | None = None
    ) -> tuple[Array, Array]:
        """The mapped vectors [batch, width], and logits for the task's pool or else for all targets.

        `counts` [batch, targets or pool] stand in for those among the neighbours.
        """
        user = base + _RESIDUAL * self.mapping(base) if self.settings.mapping else base
        popularity_gain, neighbours_gain = self.gains(profile)
        if task is None:
            logits = product(user, self.vectors, self.settings.dtype) + self.bias
            logits = jnp.pad(logits, ((0, 0), (0, self.targets - len(self.bias))))
            logits += popularity_gain * space["popularity"]
            if counts is not None:
                return user, logits + neighbours_gain * counts
            # Adding in place saves a pass over the whole catalogue, but has no gradient.
            return user, profile.add_neighbour_counts(space["normalised"], logits, neighbours_gain)
        targets, place = task.pool.columns, task.pool.place
        vectors, bias = (jnp.take(part, targets, 0, fill_value=0) for part in (self.vectors, self.bias))
        logits = product(user, vectors, self.settings.dtype) + bias + popularity_gain * space["popularity"][targets]
        if counts is None:
            counts = profile.add_neighbour_counts(space["normalised"], jnp.zeros_like(logits), place=place)
        return user, logits + neighbours_gain * counts


class SocialGenerator(nn.Module):
    """The generator of the social space, and direct terms for who trusts the user and for common neighbours.

    It has a likelihood with those terms and one without. They alone would leave the base vectors little to learn.
    """

    settings: Settings
    users: int

    @nn.compact
    def __call__(self, base: Array, profile: Profile, space: Tables, task: Task | None) -> tuple[Array, Array, Array]:
        """The mapped vectors, and the logits without the direct terms and with them."""
        generator = Generator(self.settings, self.users, self.settings.social_vectors, name="generator")
        if not self.settings.hidden_trust:  # the direct terms would only read the targets
            user, logits = generator(base, profile, space, task)
            return user, logits, logits
        place = None if task is None else task.pool.place
        zeros = jnp.zeros((len(base), self.users if task is None else len(task.pool.columns)))
        user, logits = generator(base, profile, space, task, counts=zeros)
        trusts_back = space["trusters"].take(profile.user).add_to(zeros, place)
        common = profile.add_neighbour_counts(space["normalised"], zeros, place=place)
        own, of_trust, inner, outer = Gains(_SOCIAL_GAINS)(profile)
        direct = of_trust * trusts_back + outer * jnp.log1p(inner * common)
        return user, logits, own * jax.lax.stop_gradient(logits) + direct


class ItemPaths(nn.Module):
    """Direct terms from the shown items to the head items, for the detail that short vectors cannot hold."""

    @nn.compact
    def __call__(self, profile: Profile, space: Tables, hidden: Array | None) -> Array:
        """Logits [batch, head]. In training, `hidden` [batch, head] marks the items to be predicted."""
        co_rated = profile.shown.dot(space["co_ratings"])
        if hidden is not None:  # the user is among the raters of their hidden items, which would give those away
            own = profile.shown.dot(space["source"][:, None]) * space["user"][profile.user, None] * space["target"]
            co_rated = jnp.maximum(co_rated - hidden * own, 0)
        inner, outer = Gains(_CO_RATING_GAINS)(profile)
        logits = outer * jnp.log1p(inner * profile.size**-0.5 * co_rated)
        count = min(_PAIRED, *space["co_ratings"].shape)
        pairs = self.param("pairs", nn.initializers.zeros, (count, count))
        return logits.at[:, :count].add(_PAIR_STEP * profile.size**-0.5 * profile.shown.dense(count) @ pairs)


class ItemGenerator(nn.Module):
    """The generator of the interaction space. It also holds the base space, which both generators train."""

    settings: Settings
    items: int

    @nn.compact
    def __call__(
        self, profile: Profile, space: Tables, task: Task | None = None, dropout: Array | float = 1.0
    ) -> tuple[Array, Array, Array]:
        """The base vectors and the mapped vectors [batch, width], and logits for the task's pool or all items."""
        generator = Generator(self.settings, self.items, self.settings.vectors, name="generator")
        head = min(HEAD, self.items, self.settings.vectors)
        if task is None:
            counts = profile.add_neighbour_counts(space["normalised_head"], jnp.zeros((len(profile.user), head)))
        else:
            counts = profile.add_neighbour_counts(
                space["normalised"], jnp.zeros(task.shown.shape), place=task.pool.place
            )
        base = BaseVectors()(profile, generator.vectors, counts[:, :head]) * dropout
        user, logits = generator(base, profile, space, task, None if task is None else counts)
        if self.settings.item_paths:
            paths = ItemPaths()(profile, space, None if task is None else task.hidden[:, :HEAD])
            logits = jax.lax.dynamic_update_slice(logits, logits[:, :HEAD] + paths, (0, 0))
        return base, user, logits
