"""IRGAN (Wang et al., SIGIR 2017): one factorisation picks items, and is rewarded when another takes them for real."""

import jax
from jax import Array

from common.baselines import factors, policy_game
from common.baselines.factors import Factorisation, factors_in
from common.baselines.policy_game import Settings
from common.data.dataset import Shape
from common.model.pools import even_pool
from common.model.records import (
    Batch,
    Learning,
    Model,
    Params,
    SharedPass,
    States,
    Tables,
    game,
)

Generated = tuple[Array, Array, Array]  # the pool's items [pool], then the logits and the positives [batch, pool]


def variant(settings: Settings, shape: Shape) -> list[str]:
    return ["IRGAN + likelihood"] if settings.likelihood_weight else []


def build(settings: Settings, shape: Shape) -> Model:
    def init(key: Array, tables: Tables) -> States:
        network, (first, second) = Factorisation(shape.users, shape.items, settings.factors), jax.random.split(key)
        return policy_game.players(settings, shape, network.init(first), network.init(second))

    def generate(params: Params, tables: Tables, batch: Batch) -> Generated:
        pool = even_pool(batch.shared_key, shape.items, settings.pool)
        real = policy_game.shares(pool.marks(tables["history"].take(batch.index)))
        return pool.columns, factors_in(params["generator"]).of_shared_items(batch.index, pool.columns), real

    def discriminator_loss(params: Params, generated: Generated, tables: Tables, batch: Batch) -> Array:
        items, logits, real = generated
        verdicts = factors_in(params["discriminator"]).of_shared_items(batch.index, items)
        return policy_game.discriminator_loss(verdicts, logits, real)

    def generator_loss(params: Params, generated: Generated, tables: Tables, batch: Batch) -> Array:
        items, logits, real = generated
        rewards = 2 * jax.nn.sigmoid(factors_in(params["discriminator"]).of_shared_items(batch.index, items)) - 1
        return policy_game.generator_loss(settings, rewards, logits, real, batch)

    return Model(
        Learning(
            init=init, updates=game(discriminator_loss, generator_loss), generate=SharedPass(("generator",), generate)
        ),
        factors.scoring(lambda params, tables: factors_in(params["generator"])),
        policy_game.schedule(settings, shape),
    )
