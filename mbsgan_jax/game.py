"""The paper's game, which is played once in each space.

Its targets are items in the interaction space, and users in the social space.
"""

from functools import partial
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from common.data.dataset import Shape
from common.model.records import Batch, Params, Tables, Update
from common.model.top_k import top_k
from mbsgan_jax.settings import Settings

SMALL = nn.initializers.variance_scaling(0.1, "fan_out", "uniform")  # first scores near 0 make every target a candidate


class Discriminator(nn.Module):
    """Equations 7 and 13, with vectors of its own. Any target past the last shares its vector."""

    targets: int
    width: int

    @nn.compact
    def __call__(self, user: Array, targets: Array) -> Array:
        """Scores of `targets` [batch, draws] for the generator's mapped vectors [batch, width]."""
        table = self.param("targets", SMALL, (self.targets, self.width + 1))  # the last column is the bias
        user = jnp.pad(
            nn.Dense(self.width, use_bias=False, kernel_init=SMALL)(user), ((0, 0), (0, 1)), constant_values=1
        )
        return (user[:, None] * table.take(targets, 0, mode="clip")).sum(2)


def product(user: Array, vectors: Array, dtype: str) -> Array:
    return jnp.matmul(user.astype(dtype), vectors.astype(dtype).T, preferred_element_type=jnp.float32)


class Round(NamedTuple):
    """One generator's move in its game, and the draws that it is judged against."""

    user: Array  # [batch, width]: mapped vectors
    logits: Array  # [batch, k]: the candidates'
    targets: Array  # int32 [batch, 3 k]: positives, candidates and negatives
    plays: Array  # bool [batch]: whether the user has a positive and a negative


def play(
    user: Array, logits: Array, targets: Array, pairs: tuple[Array, Array, Array], barred: Array | bool = False
) -> Round:
    """Proposes as candidates the k `targets` with the highest `logits`, other than those `barred`."""
    positives, negatives, plays = pairs
    k = min(positives.shape[1], len(targets))
    top = top_k(jnp.where(barred, -jnp.inf, jax.lax.stop_gradient(logits)), k)[0]
    judged = jnp.hstack([positives[:, :k], targets[top], negatives[:, :k]])
    return Round(user, jnp.take_along_axis(logits, top, 1), judged, plays)


def discriminator_loss(positive: Array, candidate: Array, negative: Array) -> Array:
    """Equations 8 and 14: the discriminator's scores [batch, k] should fall from positive to candidate to negative."""
    return (jax.nn.softplus(candidate - positive) + jax.nn.softplus(negative - candidate)).mean(1)


def generator_loss(logits: Array, positive: Array, candidate: Array) -> Array:
    """Equations 9 and 15, negated, as an expectation under the generator's softmax over its candidates' `logits`.

    The choice of the top k has no gradient, so the generator learns through that softmax alone.
    """
    reward = jax.lax.stop_gradient(jax.nn.softplus(candidate - positive))
    return -(jax.nn.softmax(logits) * reward).sum(1)


def spaces(settings: Settings, shape: Shape) -> dict[str, float]:
    """The spaces that have a game, and the weight of each in the generators' loss."""
    return {"social": settings.social_weight, "item": 1.0} if settings.social_game and shape.links else {"item": 1.0}


def updates(
    settings: Settings, weights: dict[str, float], discriminators: dict[str, Any], generators: tuple[str, ...]
) -> tuple[Update, ...]:
    """Each discriminator learns in turn, and then the generators together. `generated` holds a Round by space."""

    def judge(space: str, params: Params, played: Round) -> list[Array]:
        return jnp.hsplit(discriminators[space].apply(params[f"{space}_discriminator"], played.user, played.targets), 3)

    def of_discriminator(space: str, params: Params, rounds: dict[str, Round], tables: Tables, batch: Batch) -> Array:
        return rounds[space].plays * discriminator_loss(*judge(space, params, rounds[space]))

    def of_generators(params: Params, rounds: dict[str, Round], tables: Tables, batch: Batch) -> Array:
        loss = jnp.zeros(len(batch.index))
        for space in discriminators:
            positive, candidate, _ = judge(space, params, rounds[space])
            loss += weights[space] * rounds[space].plays * generator_loss(rounds[space].logits, positive, candidate)
        return settings.adversarial_weight * loss

    first = (
        Update(f"{space}_discriminator", (f"{space}_discriminator",), partial(of_discriminator, space))
        for space in discriminators
    )
    return *first, Update("generators", generators, of_generators)
