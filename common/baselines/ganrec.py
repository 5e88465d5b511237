"""GANRec (Yang et al., Expert Systems with Applications, 2023): BPR with hard negatives that a graph policy picks."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import sparse

from common.baselines import factors, pairs
from common.baselines.neighbours import row_shares
from common.baselines.networks import adam, dense, gumbel_softmax, layers, unit
from common.data.rows import Rows
from common.settings import setting
from common.training.model import Batch, Model, Params, Shape, States, Tables, Update

_WALK = 1  # a stream of the examples' keys
_WIDTH = 16  # of the generator's random inputs and of its vectors


@dataclass(frozen=True)
class Settings(pairs.Settings):
    # The number of walks from each positive, whose ends the generator picks from.
    candidates: int = setting(4, at_least=2)
    # The share of the discriminator's loss that is on the picked negative; the rest is BPR's. 1 is the paper's loss.
    hard_share: float = setting(0.05, at_least=0, at_most=1, search=(0.02, 1.0))


class Generated(NamedTuple):
    drawn: pairs.Pairs
    candidates: Array  # int32 [batch, candidates]
    policy: Array  # [batch, candidates]: the chance of each
    picked: Array  # int32 [batch]


def build(settings: Settings, shape: Shape) -> Model:
    def prepare(positives: sparse.csr_array, trust: sparse.csr_array, seed: int) -> Tables:
        return _features(positives, seed) | {"holders": Rows.of(positives.T.tocsr())}

    def init(key: Array, tables: Tables) -> States:
        first, second = jax.random.split(key)
        generator = layers(first, users=(3 * _WIDTH, _WIDTH), items=(3 * _WIDTH, _WIDTH))
        return base.init(second, tables) | {"generator": adam(generator, settings.learning_rate / 4)}

    def generate(params: Params, tables: Tables, batch: Batch) -> Generated:
        users, items, _ = drawn = pairs.draw(tables, batch)
        to_user, to_item, noise = batch.uniform(_WALK, 3, settings.candidates).swapaxes(0, 1)
        via = tables["holders"].take(items[:, 0]).sample(to_user)
        candidates = tables["history"].take(via.ravel()).sample(to_item.reshape(-1, 1)).reshape(via.shape)
        candidates = jnp.where(tables["history"].take(users).contains(candidates), items[:, 1:], candidates)
        of_users, of_items = (unit(dense(params["generator"][side], tables[side])) for side in ("users", "items"))
        paired = jax.nn.leaky_relu(of_items[items[:, :1]] * of_items[candidates])
        logits = _WIDTH * jnp.sum(of_users[users, None] * paired, 2)  # products of three unit vectors are small
        place = gumbel_softmax(logits, jnp.ones(1), noise, 1.0).argmax(1)
        return Generated(drawn, candidates, jax.nn.softmax(logits), candidates[jnp.arange(len(users)), place])

    def discriminator_loss(params: Params, generated: Generated, tables: Tables, batch: Batch) -> Array:
        own, drawn, share = params["factors"], generated.drawn, settings.hard_share
        items = jnp.column_stack([drawn.items, generated.picked])
        positive, plain, hard = factors.of_own_items(own, drawn.users, items).T
        ranking = share * jax.nn.softplus(hard - positive) + (1 - share) * jax.nn.softplus(plain - positive)
        return drawn.valid * ranking + settings.l2 * pairs.penalty(own, drawn)

    def generator_loss(params: Params, generated: Generated, tables: Tables, batch: Batch) -> Array:
        """Minus the expected reward, which is the discriminator's score for the pick."""
        rewards = factors.of_own_items(params["factors"], generated.drawn.users, generated.candidates)
        return generated.drawn.valid * -jnp.sum(generated.policy * rewards, 1)

    updates = (
        Update("discriminator", ("factors",), discriminator_loss),
        Update("generator", ("generator",), generator_loss),
    )
    base = pairs.model(settings, shape, *updates, more_tables=prepare)
    return base._replace(init=init, generate=generate, generators=("generator",))


def _features(positives: sparse.csr_array, seed: int) -> Tables:
    """Each node's fixed random vector, beside the means of those one and two hops away."""
    rng, to_users, to_items = np.random.default_rng(seed), row_shares(positives), row_shares(positives.T)
    users, items = ([rng.standard_normal((count, _WIDTH), np.float32)] for count in positives.shape)
    for _ in range(2):
        users, items = [*users, to_users @ items[-1]], [*items, to_items @ users[-1]]
    return {"users": np.hstack(users), "items": np.hstack(items)}
