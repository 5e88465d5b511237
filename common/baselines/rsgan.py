"""RSGAN (Yu et al., ICDM 2019): a generator picks a reliable friend's item, which social BPR then learns from."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from scipy import sparse

from common.baselines import pairs
from common.baselines.factors import factors_in, small_vectors
from common.baselines.layers import gumbel_softmax
from common.baselines.neighbours import as_table, closest, row_shares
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
from common.settings import setting

_OFFER, _GUMBEL, _POSITIVE, _NEGATIVE = range(4)  # streams of the examples' keys
_TEMPERATURE = 0.1
_HIDDEN = 16  # the generator's width
_SLOWER = 4  # the generator's rate is this many times lower, so that the discriminator keeps up
_MOST_DRAWS = 64  # of a user's positives in a step
_EPOCHS, _STEPS_IN_AN_EPOCH, _LARGEST_BATCH = 60, 8, 4096


@dataclass(frozen=True)
class Settings(pairs.Settings):
    social: ClassVar[bool] = True

    # The number of seed friends for each user.
    seeds: int = setting(30, at_least=1)
    # The share of the discriminator's loss that goes through the generated item; the rest is BPR's. 1 is the paper's.
    social_share: float = setting(1.0, at_least=0, at_most=1)


class Generated(NamedTuple):
    items: Array  # int32 [batch, seeds]: one item of each seed friend
    choice: Array  # [batch, seeds]: nearly one-hot, or all 0 if no seed offers an item that the user lacks
    positives: Array  # int32 [batch, draws]


class Generator(nn.Module):
    """An autoencoder over a user's seed friends, plus a weight for each item that they offer."""

    users: int
    items: int

    @nn.compact
    def __call__(self, user: Array, seeds: Array, closeness: Array, items: Array) -> Array:
        """Users [batch] and three arrays [batch, seeds] -> logits [batch, seeds]."""
        encoder, own, decoder = (
            self.param(name, small_vectors, (self.users, _HIDDEN)) for name in ("encoder", "own", "decoder")
        )
        item_weights = self.param("item_weights", nn.initializers.zeros, (self.items,))
        hidden = nn.sigmoid(jnp.sum(closeness[..., None] * encoder[seeds], 1) + own[user])
        return jnp.sum(hidden[:, None] * decoder[seeds], 2) + item_weights[items]


def variant(settings: Settings, shape: Shape) -> list[str]:
    return ["an adaptation", *(["RSGAN + BPR"] if settings.social_share < 1 else []), *pairs.variant(settings, shape)]


def build(settings: Settings, shape: Shape) -> Model:
    generator: Any = Generator(shape.users, shape.items)
    draws = min(round(shape.mean_history) + 1, _MOST_DRAWS)

    def prepare(data: TrainingData) -> Tables:
        seeds, closeness = as_table(seed_friends(data.positives, data.trust, settings.seeds), settings.seeds)
        return {"seeds": seeds, "closeness": closeness}

    def init(key: Array, tables: Tables) -> States:
        seeds = tables["seeds"][:1]
        variables = generator.init(key, jnp.zeros(1, jnp.int32), seeds, tables["closeness"][:1], seeds)
        return train_states(adamw(settings.learning_rate / _SLOWER), generator=variables)

    def generate(params: Params, tables: Tables, batch: Batch) -> Generated:
        history = tables["history"].take(batch.index)
        seeds, closeness = tables["seeds"][batch.index], tables["closeness"][batch.index]
        offers = tables["history"].take(seeds.ravel())
        items = offers.sample(batch.uniform(_OFFER, settings.seeds).reshape(-1, 1)).reshape(seeds.shape)
        usable = (offers.length.reshape(seeds.shape) > 0) & ~history.contains(items)
        logits = generator.apply(params["generator"], batch.index, seeds, closeness, items)
        choice = gumbel_softmax(logits, closeness * usable, batch.uniform(_GUMBEL, settings.seeds), _TEMPERATURE)
        return Generated(items, choice, history.sample(batch.uniform(_POSITIVE, draws)))

    def judge(params: Params, generated: Generated, batch: Batch) -> tuple[Array, Array]:
        """The scores of the positives [batch, draws] and of the generated item [batch, 1]."""
        offered = factors_in(params["factors"]).of_own_items(batch.index, generated.items)
        positive = factors_in(params["factors"]).of_own_items(batch.index, generated.positives)
        return positive, jnp.sum(generated.choice * offered, 1, keepdims=True)

    def generator_loss(params: Params, generated: Generated, tables: Tables, batch: Batch) -> Array:
        positive, chosen = judge(params, generated, batch)
        return jnp.mean(positive - chosen, 1)

    def discriminator_loss(params: Params, generated: Generated, tables: Tables, batch: Batch) -> Array:
        own, history = factors_in(params["factors"]), tables["history"].take(batch.index)
        negatives, valid = pairs.negatives(tables, history, batch.uniform(_NEGATIVE, draws))
        positive, chosen = judge(params, generated, batch)
        negative = own.of_own_items(batch.index, negatives)
        through = jax.nn.softplus(chosen - positive) + jax.nn.softplus(negative - chosen)
        share = settings.social_share * generated.choice.sum(1, keepdims=True)
        ranking = share * through + (1 - share) * jax.nn.softplus(negative - positive)
        vectors = own.users[batch.index, None] ** 2 + own.items[generated.positives] ** 2 + own.items[negatives] ** 2
        # A user's draws stand for all of that user's pairs.
        return history.length / shape.mean_history * jnp.mean(valid * (ranking + settings.l2 * vectors.sum(2) / 2), 1)

    updates = (
        Update("generator", ("generator",), generator_loss),
        Update("discriminator", ("factors",), discriminator_loss),
    )
    learning = pairs.learning(settings, shape, *updates, more_tables=prepare, more_networks=init)
    batch_size = min(-(-shape.users // _STEPS_IN_AN_EPOCH), _LARGEST_BATCH)
    return Model(
        learning._replace(generate=SharedPass(("generator",), generate), examples=lambda tables: shape.users),
        pairs.scoring(),
        pairs.schedule(shape)._replace(epochs=_EPOCHS, batch_size=batch_size),
    )


def seed_friends(positives: sparse.csr_array, trust: sparse.csr_array, count: int) -> sparse.csr_array:
    """For each user, the `count` users at whom walks along the meta-paths most often end, with their shares."""
    follow, reverse = row_shares(trust), row_shares(trust.T)
    co_rate = closest(row_shares(positives), row_shares(positives.T), count)
    # The paths: a shared item; trust; trust twice; trust and back; trust, then a shared item.
    first = sparse.hstack([co_rate + follow, follow], format="csr")
    second = sparse.vstack([sparse.eye_array(trust.shape[0]), follow + reverse + co_rate], format="csr")
    return row_shares(closest(first, second, count))
