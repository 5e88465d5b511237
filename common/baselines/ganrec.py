"""GANRec (Yang et al., Expert Systems with Applications, 2023): BPR with hard negatives that a graph policy picks."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import sparse

from common.baselines import pairs
from common.baselines.factors import factors_in
from common.baselines.layers import GLOROT, gumbel_softmax, unit
from common.baselines.neighbours import row_shares
from common.data.dataset import Shape, TrainingData
from common.model.optimiser import adamw, train_states
from common.model.records import (
    Batch,
    Model,
    Params,
    SharedPass,
    States,
    Tables,
    Update,
)
from common.model.rows import Rows
from common.settings import setting

_WALK = 1  # a stream of the examples' keys
_WIDTH = 16  # of the generator's random inputs and of its vectors
_SLOWER = 4  # the generator's rate is this many times lower, so that the discriminator keeps up


@dataclass(frozen=True)
class Settings(pairs.Settings):
    # The penalty on the vectors of each draw. Hard negatives need a larger one than even ones.
    l2: float = setting(0.1, at_least=0, search=(0.01, 0.4))
    # Adam's step size.
    learning_rate: float = setting(0.005, above=0, search=(1e-3, 0.04))
    # The number of walks from each positive, whose ends the generator picks from, with as many random items.
    candidates: int = setting(4, at_least=2)
    # The share of the discriminator's loss that is on the picked negative; the rest is BPR's. 1 is the paper's loss.
    hard_share: float = setting(1.0, at_least=0, at_most=1)


class Generated(NamedTuple):
    drawn: pairs.Pairs
    candidates: Array  # int32 [batch, candidates]
    policy: Array  # [batch, candidates]: the chance of each
    picked: Array  # int32 [batch]


class Generator(nn.Module):
    """A policy over candidate negatives, from the nodes' features."""

    @nn.compact
    def __call__(self, tables: Tables, users: Array, positives: Array, candidates: Array) -> Array:
        """Logits [batch, candidates]."""
        of_users = unit(nn.Dense(_WIDTH, kernel_init=GLOROT, name="users")(tables["users"]))
        of_items = unit(nn.Dense(_WIDTH, kernel_init=GLOROT, name="items")(tables["items"]))
        paired = nn.leaky_relu(of_items[positives, None] * of_items[candidates])
        return _WIDTH * jnp.sum(of_users[users, None] * paired, 2)  # products of three unit vectors are small


def variant(settings: Settings, shape: Shape) -> list[str]:
    return ["an adaptation", *(["GANRec + BPR"] if settings.hard_share < 1 else []), *pairs.variant(settings, shape)]


def build(settings: Settings, shape: Shape) -> Model:
    generator: Any = Generator()

    def prepare(data: TrainingData) -> Tables:
        return _features(data.positives, data.seed) | {"holders": Rows.of(data.positives.T.tocsr())}

    def init(key: Array, tables: Tables) -> States:
        one = jnp.zeros(1, jnp.int32)
        variables = generator.init(key, tables, one, one, one[:, None])
        return train_states(adamw(settings.learning_rate / _SLOWER), generator=variables)

    def generate(params: Params, tables: Tables, batch: Batch) -> Generated:
        users, items, _ = drawn = pairs.draw(tables, batch)
        to_user, to_item, to_any, *noise = batch.uniform(_WALK, 5, settings.candidates).swapaxes(0, 1)
        via = tables["holders"].take(items[:, 0]).sample(to_user)
        candidates = tables["history"].take(via.ravel()).sample(to_item.reshape(-1, 1)).reshape(via.shape)
        candidates = jnp.hstack([candidates, (to_any * shape.items).astype(jnp.int32)])
        candidates = jnp.where(tables["history"].take(users).contains(candidates), items[:, 1:], candidates)
        logits = generator.apply(params["generator"], tables, users, items[:, 0], candidates)
        place = gumbel_softmax(logits, jnp.ones(1), jnp.hstack(noise), 1.0).argmax(1)
        return Generated(drawn, candidates, jax.nn.softmax(logits), candidates[jnp.arange(len(users)), place])

    def discriminator_loss(params: Params, generated: Generated, tables: Tables, batch: Batch) -> Array:
        own, drawn, share = factors_in(params["factors"]), generated.drawn, settings.hard_share
        items = jnp.column_stack([drawn.items, generated.picked])
        positive, plain, hard = own.of_own_items(drawn.users, items).T
        ranking = share * jax.nn.softplus(hard - positive) + (1 - share) * jax.nn.softplus(plain - positive)
        return drawn.valid * ranking + settings.l2 * pairs.penalty(own, drawn)

    def generator_loss(params: Params, generated: Generated, tables: Tables, batch: Batch) -> Array:
        """Minus the expected reward, which is the discriminator's score for the pick."""
        rewards = factors_in(params["factors"]).of_own_items(generated.drawn.users, generated.candidates)
        return generated.drawn.valid * -jnp.sum(generated.policy * rewards, 1)

    updates = (
        Update("discriminator", ("factors",), discriminator_loss),
        Update("generator", ("generator",), generator_loss),
    )
    learning = pairs.learning(settings, shape, *updates, more_tables=prepare, more_networks=init)
    return Model(
        learning._replace(generate=SharedPass(("generator",), generate)), pairs.scoring(), pairs.schedule(shape)
    )


def _features(positives: sparse.csr_array, seed: int) -> Tables:
    """Each node's fixed random vector, beside the means of those one and two hops away."""
    rng, to_users, to_items = np.random.default_rng(seed), row_shares(positives), row_shares(positives.T)
    users, items = ([rng.standard_normal((count, _WIDTH), np.float32)] for count in positives.shape)
    for _ in range(2):
        users, items = [*users, to_users @ items[-1]], [*items, to_items @ users[-1]]
    return {"users": np.hstack(users), "items": np.hstack(items)}
