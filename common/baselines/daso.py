"""DASO (Fan et al., IJCAI 2019): a game over items and one over friends, joined by mappings of users' vectors."""

from dataclasses import dataclass
from typing import ClassVar

import jax
import jax.numpy as jnp
from jax import Array

from common.baselines import factors, policy_game
from common.baselines.catalogue import draw_pool
from common.baselines.factors import Factors
from common.baselines.networks import adam, dense, layers
from common.settings import setting
from common.training.model import Batch, Model, Params, Shape, States, Tables, game

# By domain: the pool's columns [pool], then the logits and the positives [batch, pool].
Generated = dict[str, tuple[Array, Array, Array]]

# The two domains go by the names of their tables.
_OTHER = {"history": "friends", "friends": "history"}


@dataclass(frozen=True)
class Settings:
    social: ClassVar[bool] = True

    # The length of every vector, and the width of the mappings.
    factors: int = setting(64, at_least=1)
    # Adam's step size.
    learning_rate: float = setting(0.03, above=0, search=(5e-3, 0.1))
    # AdamW's weight decay.
    decay: float = setting(2.0, at_least=0, search=(0.5, 4.0))
    # The epochs in which the generators learn without a reward.
    warm_up: int = setting(10, at_least=0)
    # The weight that the likelihood keeps afterwards, against 1 for the reward. 0 is the paper's game.
    likelihood_weight: float = setting(1.0, at_least=0)
    # The weight of the game over friends, against 1 for that over items.
    social_weight: float = setting(0.1, at_least=0, search=(0.01, 1.0))
    # The weight λ of the cycle loss.
    cycle_weight: float = setting(0.1, at_least=0, search=(0.01, 10.0))
    # The most items that one step scores. It scores a quarter as many users.
    pool: int = setting(4096, at_least=8)


def build(settings: Settings, shape: Shape) -> Model:
    size = settings.factors
    widths = {"history": shape.items, "friends": shape.users}
    pools = {"history": settings.pool, "friends": settings.pool // 4}
    weights = {"history": 1.0, "friends": settings.social_weight}

    def init(key: Array, tables: Tables) -> States:
        keys = iter(jax.random.split(key, 6))
        networks: dict[str, Params] = {
            name: {domain: factors.init(next(keys), shape.users, widths[domain], size) for domain in _OTHER}
            for name in ("generator", "discriminator")
        }
        for domain in _OTHER:
            networks["generator"][f"into_{domain}"] = layers(next(keys), hidden=(size, size), output=(size, size))
        return {name: adam(own, settings.learning_rate, settings.decay) for name, own in networks.items()}

    def generate(params: Params, tables: Tables, batch: Batch) -> Generated:
        generated = {}
        for domain in _OTHER:
            pool = draw_pool(batch.shared_key, widths[domain], pools[domain])
            own = _chooser(params["generator"], domain, batch.index)
            real = weights[domain] * policy_game.shares(pool.marks(tables[domain].take(batch.index)))
            generated[domain] = pool.columns, factors.of_shared_items(own, slice(None), pool.columns), real
        return generated

    def discriminator_loss(params: Params, generated: Generated, tables: Tables, batch: Batch) -> Array:
        loss = jnp.zeros(len(batch.index))
        for domain, (columns, logits, real) in generated.items():
            verdicts = factors.of_shared_items(params["discriminator"][domain], batch.index, columns)
            loss += policy_game.discriminator_loss(verdicts, logits, real)
        return loss

    def generator_loss(params: Params, generated: Generated, tables: Tables, batch: Batch) -> Array:
        loss = settings.cycle_weight * cycle_loss(params["generator"], batch.index)
        for domain, (columns, logits, real) in generated.items():
            rewards = jax.nn.softplus(factors.of_shared_items(params["discriminator"][domain], batch.index, columns))
            likelihood = policy_game.likelihood_loss(logits, real)
            played = policy_game.policy_loss(rewards, logits, real) + settings.likelihood_weight * likelihood
            loss += jnp.where(batch.epoch < settings.warm_up, likelihood, played)
        return loss

    return Model(
        score=factors.score,
        init=init,
        updates=game(discriminator_loss, generator_loss),
        generate=generate,
        generators=("generator",),
        freeze=lambda params, tables: _chooser(params["generator"], "history", slice(None)),
        epochs=settings.warm_up + 30,
        batch_size=min(-(-shape.users // 8), 2048),
        warm_up=settings.warm_up,
        averaging=0.8,
        size_settings="model.factors",
    )


def _carry(generator: Params, domain: str, vectors: Array) -> Array:
    """Maps users' vectors from the other domain into this one."""
    mapping = generator[f"into_{domain}"]
    return dense(mapping["output"], jax.nn.relu(dense(mapping["hidden"], vectors)))


def _chooser(generator: Params, domain: str, users: Array | slice) -> Factors:
    """A domain's factors for these users, each of whom adds what carries over from the other domain to their vector."""
    carried = _carry(generator, domain, generator[_OTHER[domain]]["users"][users])
    return generator[domain] | {"users": generator[domain]["users"][users] + carried}


def cycle_loss(generator: Params, users: Array) -> Array:
    """[batch]: how far a user's two vectors move on a trip to the other domain and back."""
    loss = jnp.zeros(len(users))
    for domain, other in _OTHER.items():
        start = generator[domain]["users"][users]
        back = _carry(generator, domain, _carry(generator, other, start))
        loss += jnp.sqrt(jnp.sum((back - start) ** 2, 1) + 1e-12)
    return loss
