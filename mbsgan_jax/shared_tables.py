"""A second reading of the paper, in which a space's generator and discriminator score with the same vectors.

Both losses are then differentiated as they stand, and each player's step moves the vectors that the other reads.
"""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

from common.model.records import Batch, Params, Tables, Update
from mbsgan_jax import game
from mbsgan_jax.game import Round

# (space, params, users [batch], targets [batch, n]) -> scores [batch, n]
Judge = Callable[[str, Params, Array, Array], Array]


def updates(weights: dict[str, float], judge: Judge) -> tuple[Update, ...]:
    """In each space, a step of the discriminator and then one of the generator."""

    def scores(space: str, params: Params, played: Round, tables: Tables, batch: Batch) -> list[Array]:
        return jnp.hsplit(judge(space, params, tables["history"].row_of(batch.index), played.targets), 3)

    def of_discriminator(space: str, params: Params, rounds: dict[str, Round], tables: Tables, batch: Batch) -> Array:
        return rounds[space].plays * game.discriminator_loss(*scores(space, params, rounds[space], tables, batch))

    def of_generator(space: str, params: Params, rounds: dict[str, Round], tables: Tables, batch: Batch) -> Array:
        positive, candidate, _ = scores(space, params, rounds[space], tables, batch)
        return weights[space] * rounds[space].plays * jax.nn.log_sigmoid(positive - candidate).mean(1)  # 9 and 15

    return tuple(
        Update(f"{space}_{player}", ("base", f"{space}_generator"), partial(loss, space))
        for space in weights
        for player, loss in (("discriminator", of_discriminator), ("generator", of_generator))
    )
