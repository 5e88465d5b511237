"""The game of CFGAN and GCGAN: a generator writes a whole row of the matrix, and a discriminator judges it."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from common.settings import setting
from common.training.model import Batch, Params, Shape

GAIN = 0.1  # on the generator's first weights: the game takes hundreds of epochs to clear the noise of larger ones
ZR_WEIGHT = 0.02  # where the settings leave it to the model
_OFFSET = 2.0  # starts the outputs low, as most cells are 0
_ZERO_RECONSTRUCTION, _PARTIAL_MASK = range(2)  # the streams of the examples' keys that are used here


@dataclass(frozen=True)
class Settings:
    # The width of the generator's hidden layer.
    hidden: int = setting(128, at_least=1)
    # The share of a row's zeros in a sample of them.
    zero_share: float = setting(0.7, above=0, at_most=1)
    # The weight α of zero reconstruction, which pulls sampled zeros towards 0. 0 leaves it to the model.
    zr_weight: float = setting(0.0, at_least=0, search=(3e-3, 0.3))
    # Adam's step sizes.
    learning_rate: float = setting(4e-3, above=0, search=(1e-3, 1e-2))
    discriminator_rate: float = setting(1e-3, above=0)
    # The penalties on the networks' weights. 0 sizes one from the data.
    l2: float = setting(0.0, at_least=0, search=(2e-5, 3e-3))
    discriminator_l2: float = setting(0.0, at_least=0)
    # Only this many of the most popular items are modelled. The others rank last, by popularity.
    max_items: int = setting(4096, at_least=1)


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


def penalties(settings: Settings, shape: Shape) -> tuple[float, float]:
    """The two networks' penalties, with a 0 sized from the data.

    Each grows with the signal that its network gets. On sparse data a fixed one would shrink the network to nothing.
    """
    length = shape.interactions / shape.users
    return settings.l2 or 0.01 * length / shape.users, settings.discriminator_l2 or 0.05 * length / shape.items**0.5


def penalty(network: Params) -> Array:
    return optax.tree.norm(network, squared=True) / 2
