"""RSGAN (Yu et al., ICDM 2019): a generator picks a reliable friend's item, which social BPR then learns from."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from scipy import sparse

from common.baselines import factors, pairs
from common.baselines.neighbours import as_table, row_shares, strongest
from common.baselines.networks import adam, gumbel_softmax
from common.settings import setting
from common.training.model import Batch, Model, Params, Shape, States, Tables, Update

_OFFER, _GUMBEL, _POSITIVE, _NEGATIVE = range(4)  # streams of the examples' keys
_TEMPERATURE = 0.1
_HIDDEN = 16  # the generator's width


@dataclass(frozen=True)
class Settings(pairs.Settings):
    social: ClassVar[bool] = True

    # The number of seed friends for each user.
    seeds: int = setting(30, at_least=1)
    # The share of the discriminator's loss that goes through the generated item; the rest is BPR's. 1 is the paper's.
    social_share: float = setting(0.05, at_least=0, at_most=1, search=(0.02, 1.0))


class Generated(NamedTuple):
    items: Array  # int32 [batch, seeds]: one item of each seed friend
    choice: Array  # [batch, seeds]: nearly one-hot, or all 0 if no seed offers an item that the user lacks
    positives: Array  # int32 [batch, draws]


def build(settings: Settings, shape: Shape) -> Model:
    mean_length = shape.interactions / shape.users
    draws = min(round(mean_length) + 1, 64)

    def prepare(positives: sparse.csr_array, trust: sparse.csr_array, seed: int) -> Tables:
        seeds, closeness = as_table(seed_friends(positives, trust, settings.seeds), settings.seeds)
        return {"seeds": seeds, "closeness": closeness}

    def init(key: Array, tables: Tables) -> States:
        first, second = jax.random.split(key)
        encoder, own, decoder = jnp.split(factors.random_vectors(first, 3 * shape.users, _HIDDEN), 3)
        generator = {"encoder": encoder, "own": own, "decoder": decoder, "item_weights": jnp.zeros(shape.items)}
        return base.init(second, tables) | {"generator": adam(generator, settings.learning_rate / 4)}

    def generate(params: Params, tables: Tables, batch: Batch) -> Generated:
        own, history = params["generator"], tables["history"].take(batch.index)
        seeds, closeness = tables["seeds"][batch.index], tables["closeness"][batch.index]
        offers = tables["history"].take(seeds.ravel())
        items = offers.sample(batch.uniform(_OFFER, settings.seeds).reshape(-1, 1)).reshape(seeds.shape)
        usable = (offers.length.reshape(seeds.shape) > 0) & ~history.contains(items)
        hidden = jax.nn.sigmoid(jnp.sum(closeness[..., None] * own["encoder"][seeds], 1) + own["own"][batch.index])
        logits = jnp.sum(hidden[:, None] * own["decoder"][seeds], 2) + own["item_weights"][items]
        choice = gumbel_softmax(logits, closeness * usable, batch.uniform(_GUMBEL, settings.seeds), _TEMPERATURE)
        return Generated(items, choice, history.sample(batch.uniform(_POSITIVE, draws)))

    def judge(params: Params, generated: Generated, batch: Batch) -> tuple[Array, Array]:
        """The scores of the positives [batch, draws] and of the generated item [batch, 1]."""
        offered = factors.of_own_items(params["factors"], batch.index, generated.items)
        positive = factors.of_own_items(params["factors"], batch.index, generated.positives)
        return positive, jnp.sum(generated.choice * offered, 1, keepdims=True)

    def generator_loss(params: Params, generated: Generated, tables: Tables, batch: Batch) -> Array:
        positive, chosen = judge(params, generated, batch)
        return jnp.mean(positive - chosen, 1)

    def discriminator_loss(params: Params, generated: Generated, tables: Tables, batch: Batch) -> Array:
        own, history = params["factors"], tables["history"].take(batch.index)
        negatives, valid = pairs.negatives(tables, history, batch.uniform(_NEGATIVE, draws))
        positive, chosen = judge(params, generated, batch)
        negative = factors.of_own_items(own, batch.index, negatives)
        through = jax.nn.softplus(chosen - positive) + jax.nn.softplus(negative - chosen)
        share = settings.social_share * generated.choice.sum(1, keepdims=True)
        ranking = share * through + (1 - share) * jax.nn.softplus(negative - positive)
        vectors = (
            own["users"][batch.index, None] ** 2 + own["items"][generated.positives] ** 2 + own["items"][negatives] ** 2
        )
        # A user's draws stand for all of that user's pairs.
        return history.length / mean_length * jnp.mean(valid * (ranking + settings.l2 * vectors.sum(2) / 2), 1)

    updates = (
        Update("generator", ("generator",), generator_loss),
        Update("discriminator", ("factors",), discriminator_loss),
    )
    base = pairs.model(settings, shape, *updates, more_tables=prepare)
    return base._replace(
        init=init,
        generate=generate,
        generators=("generator",),
        examples=lambda tables: shape.users,
        epochs=60,
        batch_size=min(-(-shape.users // 8), 4096),
    )


def seed_friends(positives: sparse.csr_array, trust: sparse.csr_array, count: int) -> sparse.csr_array:
    """For each user, the `count` users at whom walks along the meta-paths most often end, with their shares."""
    follow, reverse = row_shares(trust), row_shares(trust.T)
    co_rate = strongest(row_shares(positives), row_shares(positives.T), count)
    # The paths: a shared item; trust; trust twice; trust and back; trust, then a shared item.
    first = sparse.hstack([co_rate + follow, follow], format="csr")
    second = sparse.vstack([sparse.eye_array(trust.shape[0]), follow + reverse + co_rate], format="csr")
    return row_shares(strongest(first, second, count))
