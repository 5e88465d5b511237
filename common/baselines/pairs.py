"""Training factors on (user, positive item, negative item) draws, as BPR and its descendants do.

Negatives drawn evenly seldom meet a positive among the popular items, where the top of a list is decided. So they are
drawn by a power of popularity. The factors then learn a score less the logarithm of that chance, which `ranking` adds
back.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import sparse

from common.baselines import factors
from common.baselines.factors import Factors
from common.baselines.networks import adam
from common.data.rows import Rows
from common.settings import setting
from common.training.model import Batch, Model, Shape, States, Tables, Update

_NEGATIVE = 0  # the stream of the examples' keys that is used here


@dataclass(frozen=True)
class Settings:
    # The length of a user's or an item's vector.
    factors: int = setting(64, at_least=1, search=[32, 64, 128])
    # Adam's step size.
    learning_rate: float = setting(0.02, above=0)
    # The penalty on the vectors of each draw.
    l2: float = setting(0.025, at_least=0, search=(2e-3, 0.1))
    # An item is drawn as a negative in proportion to its number of users to this power. 0 draws evenly.
    popularity_power: float = setting(0.5, at_least=0, at_most=1, search=(0.0, 1.0))


class Pairs(NamedTuple):
    users: Array  # int32 [batch]
    items: Array  # int32 [batch, 2]: the positive and the negative
    valid: Array  # bool [batch]: false if the pair is held out or the negative is one of the user's own items


def model(
    settings: Settings,
    shape: Shape,
    *updates: Update,
    more_tables: Callable[[sparse.csr_array, sparse.csr_array, int], Tables] = lambda positives, trust, seed: {},
    steps: int = 16,
) -> Model:
    """A model with one network, "factors", whose epoch takes each positive once in about `steps` steps.

    Adam passes over whole tables at each step, so a few large steps are fastest.
    """

    def prepare(positives: sparse.csr_array, trust: sparse.csr_array, seed: int) -> Tables:
        chance = np.maximum(positives.sum(0), 1).astype(np.float64) ** settings.popularity_power
        tickets = np.linspace(0, chance.sum(), shape.interactions + shape.items, endpoint=False)
        # Pairs that are held out belong to no user. So these shapes, and the compiled epoch, serve both stages.
        owners = np.searchsorted(positives.indptr, np.arange(shape.interactions), side="right") - 1
        return more_tables(positives, trust, seed) | {
            "owners": owners.astype(np.int32),
            "urn": np.searchsorted(chance.cumsum(), tickets, side="right").astype(np.int32),
            "log_chance": np.log(chance).astype(np.float32),
        }

    def init(key: Array, tables: Tables) -> States:
        return {"factors": adam(factors.init(key, shape.users, shape.items, settings.factors), settings.learning_rate)}

    return Model(
        score=factors.score,
        prepare=prepare,
        init=init,
        updates=updates,
        examples=lambda tables: shape.interactions,
        freeze=lambda params, tables: ranking(params["factors"], tables),
        epochs=40,
        batch_size=min(-(-shape.interactions // steps), 2**18),
        averaging=0.85,
        size_settings="model.factors",
    )


def ranking(learnt: Factors, tables: Tables) -> Factors:
    return learnt | {"bias": learnt["bias"] + tables["log_chance"]}


def negatives(tables: Tables, history: Rows, uniform: Array) -> tuple[Array, Array]:
    """Items drawn from the urn, and whether the user lacks each, both [batch, draws]."""
    items = tables["urn"][(uniform * len(tables["urn"])).astype(jnp.int32)]
    return items, ~history.contains(items)


def draw(tables: Tables, batch: Batch) -> Pairs:
    users, history = tables["owners"][batch.index], tables["history"]
    negative, valid = negatives(tables, history.take(users), batch.uniform(_NEGATIVE, 1))
    return Pairs(
        users, jnp.hstack([history.columns[batch.index, None], negative]), valid[:, 0] & (users < len(history.start))
    )


def bpr_loss(vectors: Factors, drawn: Pairs) -> Array:
    """[batch]: the loss of ranking the positive above the negative."""
    positive, negative = factors.of_own_items(vectors, drawn.users, drawn.items).T
    return drawn.valid * jax.nn.softplus(negative - positive)


def penalty(vectors: Factors, drawn: Pairs) -> Array:
    """[batch]: half the squared length of a draw's three vectors."""
    user, items = vectors["users"][drawn.users], vectors["items"][drawn.items]
    return drawn.valid * (jnp.sum(user**2, 1) + jnp.sum(items**2, (1, 2))) / 2
