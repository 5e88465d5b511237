"""Ratings from vectors that are averaged over the interaction graph and the trust graph, with no weights between hops.

It is this project's stand-in for Light_NGSR, of which no equations could be found. It is not that model.
"""

from dataclasses import dataclass
from typing import ClassVar

import jax.numpy as jnp
import optax
from jax import Array

from common.baselines import rating_frame
from common.baselines.factors import Factorisation, factors_in
from common.baselines.layers import interaction_graph
from common.data import item_graph
from common.data.dataset import Shape, TrainingData
from common.model.optimiser import adamw, train_states
from common.model.records import Batch, Learning, Model, Params, Schedule, States, Tables, Update
from common.model.rows import Rows
from common.settings import setting

_EPOCHS, _PATIENCE, _STEPS_IN_AN_EPOCH = 40, 8, 4  # each step passes over both whole graphs


@dataclass(frozen=True)
class Settings:
    social: ClassVar[bool] = True

    # The length of a user's or an item's vector, and the number of hops.
    factors: int = setting(32, at_least=1, memory=True)
    depth: int = setting(2, at_least=1)
    # Adam's step size.
    learning_rate: float = setting(0.05, above=0)
    # The penalty on each vector and bias, against the squared error summed over all ratings.
    l2: float = setting(3.0, at_least=0)


def variant(settings: Settings, shape: Shape) -> list[str]:
    return ["our stand-in for Light_NGSR"]


def build(settings: Settings, shape: Shape) -> Model:
    def prepare(data: TrainingData) -> Tables:
        circles = Rows.of(item_graph.normalised(data.trust.maximum(data.trust.T).tocsr()))
        return rating_frame.examples(rating_frame.rated_pairs(data)) | interaction_graph(data) | {"circles": circles}

    def init(key: Array, tables: Tables) -> States:
        variables = Factorisation(shape.users, shape.items, settings.factors).init(key)
        return train_states(adamw(settings.learning_rate), factors=variables, users={"bias": jnp.zeros(shape.users)})

    def vectors(params: Params, tables: Tables) -> Tables:
        """The last column is the bias."""
        start = factors_in(params["factors"])
        users, items = [start.users], [start.items]
        for hop in range(settings.depth):
            users.append((tables["to_users"].dot(items[hop]) + tables["circles"].dot(users[hop])) / 2)
            items.append(tables["to_items"].dot(users[hop]))
        return {
            "users": jnp.column_stack([jnp.stack(users).mean(0), params["users"]["bias"]]),
            "items": jnp.column_stack([jnp.stack(items).mean(0), start.bias]),
        }

    def loss(params: Params, generated: None, tables: Tables, batch: Batch) -> Array:
        user, item, rating = (tables["pairs"][name][batch.index] for name in ("user", "item", "rating"))
        final = vectors(params, tables)
        penalty = optax.tree.norm(params, squared=True)
        error = _rate(final, final["users"][user], final["items"][item]) - rating
        return error**2 + settings.l2 * penalty / rating_frame.count_examples(tables)

    update = Update("squared_error", ("factors", "users"), loss)
    return Model(
        Learning(prepare, init, (update,), examples=rating_frame.count_examples),
        rating_frame.scoring(vectors, _rate),
        Schedule(_EPOCHS, -(-shape.interactions // _STEPS_IN_AN_EPOCH), _PATIENCE, averaging=0.7, by_rmse=True),
    )


def _rate(frozen: Tables, user: Array, item: Array) -> Array:
    return jnp.sum(user[..., :-1] * item[..., :-1], -1) + user[..., -1] + item[..., -1]
