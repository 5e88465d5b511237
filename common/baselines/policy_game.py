"""The game of IRGAN and DASO: a generator's softmax picks columns, and a discriminator tells them from a user's own.

Both losses take their expectation over the picks exactly, which costs no more than sampling and has none of its noise.
Every array is [batch, pool], and every loss [batch].
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array

from common.baselines import factors
from common.data.dataset import Shape
from common.model.optimiser import adamw, train_states
from common.model.records import Batch, Schedule, States
from common.settings import setting

_GAME_EPOCHS = 30
_GAME_RATE = 0.02  # of the rate of pre-training, as in IRGAN's release. At the full rate, the reward alone undoes it.


@dataclass(frozen=True)
class Settings:
    # The length of every vector.
    factors: int = setting(64, at_least=1, search=[32, 64, 128], memory=True)
    # Adam's step size.
    learning_rate: float = setting(0.03, above=0, search=(5e-3, 0.1))
    # AdamW's weight decay.
    decay: float = setting(1.0, at_least=0, search=(0.1, 4.0))
    # The epochs of pre-training, in which the generator has no reward.
    warm_up: int = setting(30, at_least=0)
    # The weight of a softmax likelihood of the positives, against 1 for the reward. The sources have none.
    likelihood_weight: float = setting(0.0, at_least=0)
    # The most items that one step scores.
    pool: int = setting(4096, at_least=8)


def players(settings: Settings, shape: Shape, generator: Mapping[str, Any], discriminator: Mapping[str, Any]) -> States:
    steps = settings.warm_up * -(-shape.users // schedule(settings, shape).batch_size)
    slowed = {steps: _GAME_RATE} if steps and not settings.likelihood_weight else {}
    rate = optax.piecewise_constant_schedule(settings.learning_rate, slowed)
    states = train_states(adamw(rate, settings.decay), generator=generator)
    return states | train_states(adamw(settings.learning_rate, settings.decay), discriminator=discriminator)


def schedule(settings: Settings, shape: Shape) -> Schedule:
    return factors.schedule_by_users(shape, _GAME_EPOCHS, settings.warm_up)


def shares(marks: Array) -> Array:
    """The weight of each positive. A user counts by the square root of their number of positives."""
    return marks * jax.lax.rsqrt(jnp.maximum(marks.sum(1, keepdims=True), 1))


def likelihood_loss(logits: Array, real: Array) -> Array:
    return -jnp.sum(real * jax.nn.log_softmax(logits), 1)


def pairwise_loss(logits: Array, real: Array, uniform: Array) -> Array:
    """BPR's, against the column that lies a share `uniform` [batch, 1] of the way round the pool from each positive."""
    width = logits.shape[1]
    other = (jnp.arange(width) + (uniform * width).astype(jnp.int32)) % width
    is_absent = jnp.take_along_axis(real, other, 1) == 0
    return jnp.sum(real * is_absent * jax.nn.softplus(jnp.take_along_axis(logits, other, 1) - logits), 1)


def generator_loss(settings: Settings, rewards: Array, logits: Array, real: Array, batch: Batch) -> Array:
    """Pre-training, and then the game. With a `likelihood_weight`, the likelihood takes part in both."""
    played = policy_loss(rewards, logits, real)
    if settings.likelihood_weight:
        early = likelihood_loss(logits, real)
        played += settings.likelihood_weight * early
    else:
        early = pairwise_loss(logits, real, batch.uniform(0, 1))
    return jnp.where(batch.epoch < settings.warm_up, early, played)


def discriminator_loss(verdicts: Array, logits: Array, real: Array) -> Array:
    """Cross-entropy on the positives and on as many picks."""
    fake = real.sum(1, keepdims=True) * jax.nn.softmax(logits)
    return jnp.sum((real + fake) * jax.nn.softplus(verdicts) - real * verdicts, 1)


def policy_loss(rewards: Array, logits: Array, real: Array) -> Array:
    """Minus the picks' expected reward. Its gradient is the mean of the policy gradient's samples."""
    return -real.sum(1) * jnp.sum(jax.nn.softmax(logits) * rewards, 1)
