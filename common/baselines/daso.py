"""DASO (Fan et al., IJCAI 2019): a game over items and one over friends, joined by mappings of users' vectors."""

from dataclasses import dataclass
from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from common.baselines import factors, policy_game
from common.baselines.factors import Factorisation, Factors
from common.baselines.layers import GLOROT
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
from common.settings import setting

# By domain: the pool's columns [pool], then the logits and the positives [batch, pool].
Generated = dict[str, tuple[Array, Array, Array]]

# The two domains go by the names of their tables.
_OTHER = {"history": "friends", "friends": "history"}
_FRIEND_POOL_SHARE = 4  # the pool of users is this many times smaller than that of items


@dataclass(frozen=True)
class Settings(policy_game.Settings):
    social: ClassVar[bool] = True

    # The weight of the game over friends, against 1 for that over items.
    social_weight: float = setting(0.1, at_least=0, search=(0.01, 1.0))
    # The weight λ of the cycle loss.
    cycle_weight: float = setting(0.1, at_least=0, search=(0.01, 10.0))


class Mapping(nn.Module):
    """Carries users' vectors from one domain into the other."""

    @nn.compact
    def __call__(self, vectors: Array) -> Array:
        hidden = nn.relu(nn.Dense(vectors.shape[1], kernel_init=GLOROT, name="hidden")(vectors))
        return nn.Dense(vectors.shape[1], kernel_init=GLOROT, name="output")(hidden)


class Domains(nn.Module):
    """A factorisation for each domain. This is the discriminator, and the generator adds the mappings to it."""

    shape: Shape
    size: int

    def setup(self) -> None:
        self.history = Factorisation(self.shape.users, self.shape.items, self.size)
        self.friends = Factorisation(self.shape.users, self.shape.users, self.size)

    def __call__(self) -> dict[str, Factors]:
        return {"history": self.history(), "friends": self.friends()}


class Generator(Domains):
    def setup(self) -> None:
        super().setup()
        self.into_history, self.into_friends = Mapping(), Mapping()

    def chooser(self, domain: str, users: Array | slice) -> Factors:
        """A domain's factors for these users, each of whom adds what carries over from the other domain."""
        own, other = self()[domain], self()[_OTHER[domain]]
        return own._replace(users=own.users[users] + self._carry(domain, other.users[users]))

    def cycle_loss(self, users: Array) -> Array:
        """[batch]: how far a user's two vectors move on a trip to the other domain and back."""
        loss = jnp.zeros(len(users))
        for domain, other in _OTHER.items():
            start = self()[domain].users[users]
            back = self._carry(domain, self._carry(other, start))
            loss += jnp.sqrt(jnp.sum((back - start) ** 2, 1) + 1e-12)
        return loss

    def _carry(self, domain: str, vectors: Array) -> Array:
        return self.into_history(vectors) if domain == "history" else self.into_friends(vectors)


def variant(settings: Settings, shape: Shape) -> list[str]:
    return ["an adaptation", *(["DASO + likelihood"] if settings.likelihood_weight else [])]


def build(settings: Settings, shape: Shape) -> Model:
    generator: Any = Generator(shape, settings.factors)
    discriminator: Any = Domains(shape, settings.factors)
    widths = {"history": shape.items, "friends": shape.users}
    pools = {"history": settings.pool, "friends": settings.pool // _FRIEND_POOL_SHARE}
    weights = {"history": 1.0, "friends": settings.social_weight}

    def init(key: Array, tables: Tables) -> States:
        first, second = jax.random.split(key)
        variables = generator.init(first, jnp.zeros(1, jnp.int32), method="cycle_loss")
        return policy_game.players(settings, shape, variables, discriminator.init(second))

    def generate(params: Params, tables: Tables, batch: Batch) -> Generated:
        generated = {}
        for domain in _OTHER:
            pool = even_pool(batch.shared_key, widths[domain], pools[domain])
            own = generator.apply(params["generator"], domain, batch.index, method="chooser")
            real = weights[domain] * policy_game.shares(pool.marks(tables[domain].take(batch.index)))
            generated[domain] = pool.columns, own.of_shared_items(slice(None), pool.columns), real
        return generated

    def discriminator_loss(params: Params, generated: Generated, tables: Tables, batch: Batch) -> Array:
        loss, judges = jnp.zeros(len(batch.index)), discriminator.apply(params["discriminator"])
        for domain, (columns, logits, real) in generated.items():
            loss += policy_game.discriminator_loss(judges[domain].of_shared_items(batch.index, columns), logits, real)
        return loss

    def generator_loss(params: Params, generated: Generated, tables: Tables, batch: Batch) -> Array:
        judges = discriminator.apply(params["discriminator"])
        loss = settings.cycle_weight * generator.apply(params["generator"], batch.index, method="cycle_loss")
        for domain, (columns, logits, real) in generated.items():
            rewards = jax.nn.softplus(judges[domain].of_shared_items(batch.index, columns))
            loss += policy_game.generator_loss(settings, rewards, logits, real, batch)
        return loss

    return Model(
        Learning(
            init=init, updates=game(discriminator_loss, generator_loss), generate=SharedPass(("generator",), generate)
        ),
        factors.scoring(
            lambda params, tables: generator.apply(params["generator"], "history", slice(None), method="chooser")
        ),
        policy_game.schedule(settings, shape),
    )
