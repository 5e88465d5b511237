"""IRGAN (Wang et al., SIGIR 2017): one factorisation picks items, and is rewarded when another takes them for real."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from common.baselines import factors, policy_game
from common.baselines.factors import Factorisation, factors_in
from common.data.dataset import Shape
from common.model.optimiser import adamw, train_states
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
from common.settings import setting

Generated = tuple[Array, Array, Array]  # the pool's items [pool], then the logits and the positives [batch, pool]


@dataclass(frozen=True)
class Settings:
    # The length of a user's or an item's vector, in both networks.
    factors: int = setting(64, at_least=1, search=[32, 64, 128], memory=True)
    # Adam's step size.
    learning_rate: float = setting(0.03, above=0, search=(5e-3, 0.1))
    # AdamW's weight decay.
    decay: float = setting(2.0, at_least=0, search=(0.5, 4.0))
    # The epochs in which the generator learns from the likelihood of the positives alone.
    warm_up: int = setting(10, at_least=0)
    # The weight that the likelihood keeps afterwards, against 1 for the reward. 0 is the paper's game.
    likelihood_weight: float = setting(1.0, at_least=0, search=(0.1, 10.0))
    # The most items that one step scores.
    pool: int = setting(4096, at_least=2)


def build(settings: Settings, shape: Shape) -> Model:
    def init(key: Array, tables: Tables) -> States:
        network, (first, second) = Factorisation(shape.users, shape.items, settings.factors), jax.random.split(key)
        optimiser = adamw(settings.learning_rate, settings.decay)
        return train_states(optimiser, generator=network.init(first), discriminator=network.init(second))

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
        likelihood = policy_game.likelihood_loss(logits, real)
        played = policy_game.policy_loss(rewards, logits, real) + settings.likelihood_weight * likelihood
        return jnp.where(batch.epoch < settings.warm_up, likelihood, played)

    return Model(
        Learning(
            init=init, updates=game(discriminator_loss, generator_loss), generate=SharedPass(("generator",), generate)
        ),
        factors.scoring(lambda params, tables: factors_in(params["generator"])),
        factors.schedule_by_users(shape, epochs=30, warm_up=settings.warm_up),
    )
