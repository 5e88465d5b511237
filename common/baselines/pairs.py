"""Training factors on (user, positive item, negative item) draws, as BPR and its descendants do.

The sources draw negatives evenly. Those seldom meet a positive among the popular items, where the top of a list is
decided, so a variant draws by a power of popularity. The factors then learn a score less the logarithm of that chance,
which `scoring` adds back.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from common.baselines import factors
from common.baselines.factors import Factorisation, Factors, factors_in
from common.data.dataset import Shape, TrainingData
from common.model.optimiser import adamw, train_states
from common.model.records import (
    Batch,
    Learning,
    Params,
    Schedule,
    Scoring,
    States,
    Tables,
    Update,
)
from common.model.rows import Rows
from common.settings import setting

_NEGATIVE = 0  # the stream of the examples' keys that is used here
_LARGEST_BATCH = 2**18  # its vectors take about 200 MB
EPOCHS = 40


@dataclass(frozen=True)
class Settings:
    # The length of a user's or an item's vector.
    factors: int = setting(64, at_least=1, search=[32, 64, 128], memory=True)
    # Adam's step size.
    learning_rate: float = setting(0.02, above=0)
    # The penalty on the vectors of each draw.
    l2: float = setting(0.025, at_least=0, search=(1e-3, 0.2))
    # An item is drawn as a negative in proportion to its number of users to this power. 0 is the source's.
    popularity_power: float = setting(0.0, at_least=0, at_most=1)


class Pairs(NamedTuple):
    users: Array  # int32 [batch]
    items: Array  # int32 [batch, 2]: the positive and the negative
    valid: Array  # bool [batch]: false if the pair is held out or the negative is one of the user's own items


def variant(settings: Settings, shape: Shape) -> list[str]:
    return ["popularity negatives"] if settings.popularity_power else []


def prepare(settings: Settings, shape: Shape, data: TrainingData) -> Tables:
    """Each example's user, and a table of negatives in which each item stands as often as it should be drawn."""
    chance = np.maximum(data.positives.sum(0), 1).astype(np.float64) ** settings.popularity_power
    grid = np.linspace(0, chance.sum(), shape.interactions + shape.items, endpoint=False)
    # Pairs that are held out belong to no user. So these shapes, and the compiled epoch, serve both stages.
    users = np.searchsorted(data.positives.indptr, np.arange(shape.interactions), side="right") - 1
    return {
        "pair_users": users.astype(np.int32),
        "negatives": np.searchsorted(chance.cumsum(), grid, side="right").astype(np.int32),
        "log_chance": np.log(chance).astype(np.float32),
    }


def learning(
    settings: Settings,
    shape: Shape,
    *updates: Update,
    more_tables: Callable[[TrainingData], Tables] = lambda data: {},
    more_networks: Callable[[Array, Tables], States] = lambda key, tables: {},
) -> Learning:
    """The learning of a network "factors", and of any others, in which an epoch takes each positive once."""

    def init(key: Array, tables: Tables) -> States:
        own, others = jax.random.split(key)
        variables = Factorisation(shape.users, shape.items, settings.factors).init(own)
        return train_states(adamw(settings.learning_rate), factors=variables) | more_networks(others, tables)

    return Learning(
        lambda data: prepare(settings, shape, data) | more_tables(data),
        init,
        updates,
        examples=lambda tables: shape.interactions,
    )


def schedule(shape: Shape, steps: int = 16) -> Schedule:
    """An epoch of about `steps` steps. Adam passes over whole tables at each step, so a few large ones are fastest."""
    return Schedule(EPOCHS, min(-(-shape.interactions // steps), _LARGEST_BATCH), averaging=0.85)


def scoring(
    final: Callable[[Params, Tables], Factors] = lambda params, tables: factors_in(params["factors"]),
) -> Scoring[Factors]:
    """Scores by the factors that `final` gives, with the logarithm of each item's chance added back."""

    def freeze(params: Params, tables: Tables) -> Factors:
        learnt = final(params, tables)
        return learnt._replace(bias=learnt.bias + tables["log_chance"])

    return factors.scoring(freeze)


def negatives(tables: Tables, history: Rows, uniform: Array) -> tuple[Array, Array]:
    """Items drawn by their chance, and whether the user lacks each, both [batch, draws]."""
    items = tables["negatives"][(uniform * len(tables["negatives"])).astype(jnp.int32)]
    return items, ~history.contains(items)


def draw(tables: Tables, batch: Batch) -> Pairs:
    users, history = tables["pair_users"][batch.index], tables["history"]
    negative, valid = negatives(tables, history.take(users), batch.uniform(_NEGATIVE, 1))
    return Pairs(
        users, jnp.hstack([history.columns[batch.index, None], negative]), valid[:, 0] & (users < len(history.start))
    )


def bpr_loss(vectors: Factors, drawn: Pairs) -> Array:
    """[batch]: the loss of ranking the positive above the negative."""
    positive, negative = vectors.of_own_items(drawn.users, drawn.items).T
    return drawn.valid * jax.nn.softplus(negative - positive)


def penalty(vectors: Factors, drawn: Pairs) -> Array:
    """[batch]: half the squared length of a draw's three vectors."""
    user, items = vectors.users[drawn.users], vectors.items[drawn.items]
    return drawn.valid * (jnp.sum(user**2, 1) + jnp.sum(items**2, (1, 2))) / 2
