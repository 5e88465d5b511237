"""The game of CFGAN and GCGAN: a generator writes a whole row of the matrix, and a discriminator judges it."""

from dataclasses import dataclass
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax import Array

from common.data.dataset import TrainingData
from common.model.optimiser import adamw, train_states
from common.model.records import (
    Batch,
    Params,
    Schedule,
    States,
)
from common.settings import auto, filled, setting

# A tenth of Glorot's, for the generator: the game takes hundreds of epochs to clear the noise of larger weights.
SMALL = nn.initializers.variance_scaling(0.1**2, "fan_avg", "uniform")
EPOCHS = 50
_ZR_WEIGHT = 0.02
# Each penalty grows with the signal that its network gets. On sparse data a fixed one would shrink it to nothing.
_L2, _DISCRIMINATOR_L2 = 0.01, 0.05
_STEPS_IN_AN_EPOCH, _LARGEST_BATCH = 12, 256
_OFFSET = 2.0  # starts the outputs low, as most cells are 0
_ZERO_RECONSTRUCTION, _PARTIAL_MASK = range(2)  # the streams of the examples' keys that are used here


@dataclass(frozen=True)
class Settings:
    # The width of the generator's hidden layer.
    hidden: int = setting(128, at_least=1, memory=True)
    # The share of a row's zeros in a sample of them.
    zero_share: float = setting(0.7, above=0, at_most=1)
    # The weight α of zero reconstruction, which pulls sampled zeros towards 0.
    zr_weight: float = auto(float, at_least=0, search=(3e-3, 0.3))
    # Adam's step sizes.
    learning_rate: float = setting(4e-3, above=0, search=(1e-3, 1e-2))
    discriminator_rate: float = setting(1e-3, above=0)
    # The penalties on the networks' weights.
    l2: float = auto(float, at_least=0, search=(2e-5, 3e-3))
    discriminator_l2: float = auto(float, at_least=0)
    # Only this many of the most popular items are modelled. The others rank last, by popularity.
    max_items: int = setting(4096, at_least=1, memory=True)


def sized(settings: Settings, data: TrainingData) -> Settings:
    shape = data.shape
    return filled(
        settings,
        zr_weight=_ZR_WEIGHT,
        l2=_L2 * shape.mean_history / shape.users,
        discriminator_l2=_DISCRIMINATOR_L2 * shape.mean_history / shape.items**0.5,
    )


def players(settings: Settings, generator: Params, discriminator: Params) -> States:
    states = train_states(adamw(settings.learning_rate), generator=generator)
    return states | train_states(adamw(settings.discriminator_rate), discriminator=discriminator)


def schedule(examples: int, epochs: int = EPOCHS) -> Schedule:
    return Schedule(epochs, min(-(-examples // _STEPS_IN_AN_EPOCH), _LARGEST_BATCH), averaging=0.9)


class Generated(NamedTuple):
    real: Array  # [batch, width]
    fake: Array  # [batch, width]: the generator's output at the positives and at the zeros sampled for the mask
    zero_error: Array  # [batch]: its squares, summed over the zeros sampled for reconstruction


def masked(logits: Array, real: Array, batch: Batch, zr_share: float, pm_share: float) -> Generated:
    """Samples two independent sets of each row's zeros, which keep the generator from writing 1 everywhere."""

    def zeros(stream: int, share: float) -> Array:
        return (real == 0) & (batch.uniform(stream, real.shape[1]) < share) if share else jnp.zeros(real.shape, bool)

    output = jax.nn.sigmoid(logits - _OFFSET)
    fake = jnp.where((real > 0) | zeros(_PARTIAL_MASK, pm_share), output, 0)
    return Generated(real, fake, jnp.sum(jnp.where(zeros(_ZERO_RECONSTRUCTION, zr_share), output**2, 0), 1))


def discriminator_loss(on_real: Array, on_fake: Array) -> Array:
    return jax.nn.softplus(-on_real) + jax.nn.softplus(on_fake)


def generator_loss(on_fake: Array, generated: Generated, zr_weight: float) -> Array:
    return jax.nn.softplus(-on_fake) + zr_weight * generated.zero_error


def penalty(network: Params) -> Array:
    return optax.tree.norm(network, squared=True) / 2
