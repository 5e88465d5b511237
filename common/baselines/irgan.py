"""IRGAN (Wang et al., SIGIR 2017): one factorisation picks items, and is rewarded when another takes them for real."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from common.baselines import factors, policy_game
from common.baselines.catalogue import draw_pool
from common.baselines.networks import adam
from common.settings import setting
from common.training.model import Batch, Model, Params, Shape, States, Tables, game

Generated = tuple[Array, Array, Array]  # the pool's items [pool], then the logits and the positives [batch, pool]


@dataclass(frozen=True)
class Settings:
    # The length of a user's or an item's vector, in both networks.
    factors: int = setting(64, at_least=1, search=[32, 64, 128])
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
        return {
            name: adam(
                factors.init(own, shape.users, shape.items, settings.factors), settings.learning_rate, settings.decay
            )
            for name, own in zip(("generator", "discriminator"), jax.random.split(key), strict=True)
        }

    def generate(params: Params, tables: Tables, batch: Batch) -> Generated:
        pool = draw_pool(batch.shared_key, shape.items, settings.pool)
        real = policy_game.shares(pool.marks(tables["history"].take(batch.index)))
        return pool.columns, factors.of_shared_items(params["generator"], batch.index, pool.columns), real

    def discriminator_loss(params: Params, generated: Generated, tables: Tables, batch: Batch) -> Array:
        items, logits, real = generated
        verdicts = factors.of_shared_items(params["discriminator"], batch.index, items)
        return policy_game.discriminator_loss(verdicts, logits, real)

    def generator_loss(params: Params, generated: Generated, tables: Tables, batch: Batch) -> Array:
        items, logits, real = generated
        rewards = 2 * jax.nn.sigmoid(factors.of_shared_items(params["discriminator"], batch.index, items)) - 1
        likelihood = policy_game.likelihood_loss(logits, real)
        played = policy_game.policy_loss(rewards, logits, real) + settings.likelihood_weight * likelihood
        return jnp.where(batch.epoch < settings.warm_up, likelihood, played)

    return Model(
        score=factors.score,
        init=init,
        updates=game(discriminator_loss, generator_loss),
        generate=generate,
        generators=("generator",),
        freeze=lambda params, tables: params["generator"],
        epochs=settings.warm_up + 30,
        batch_size=min(-(-shape.users // 8), 2048),
        warm_up=settings.warm_up,
        averaging=0.8,
        size_settings="model.factors",
    )
