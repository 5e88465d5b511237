"""An adaptation of GCGAN (Sasagawa, Kawai and Nobuhara, JACIII 2021), whose discriminator is a graph network.

The original generates ratings from a user's attributes. There are none here, so the history takes their place.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from common.baselines import factors, row_game
from common.baselines.catalogue import with_tail
from common.baselines.networks import adam, dense, layers
from common.baselines.row_game import Settings
from common.data.rows import Rows
from common.training.model import Batch, Model, Params, Query, Shape, States, Tables, game

__all__ = ["Settings", "build"]

_NOISE = 2  # a stream of the examples' keys
_NOISE_SIZE = 16
_GRAPH_USERS = 64  # drawn at each step to make up the discriminator's graph
_FEATURES = 16  # of a node in it


def build(settings: Settings, shape: Shape) -> Model:
    head = min(shape.items, settings.max_items)
    l2, discriminator_l2 = row_game.penalties(settings, shape)

    def init(key: Array, tables: Tables) -> States:
        first, second, third = jax.random.split(key, 3)
        wide, square = settings.hidden, (_FEATURES, _FEATURES)
        generator = layers(first, row_game.GAIN, history=(head, wide), noise=(_NOISE_SIZE, wide), output=(wide, head))
        discriminator = layers(second, users=square, items=square, output=(head + _FEATURES, 1))
        features = {"features": factors.random_vectors(third, head, _FEATURES)}
        return {
            "generator": adam(generator, settings.learning_rate),
            "discriminator": adam(discriminator | features, settings.discriminator_rate),
        }

    def generate(params: Params, tables: Tables, batch: Batch) -> tuple[row_game.Generated, Array]:
        history = tables["history"].take(batch.index)
        output = _write(params["generator"], history, batch.uniform(_NOISE, _NOISE_SIZE) - 0.5)
        others = jax.random.randint(batch.shared_key, (_GRAPH_USERS,), 0, shape.users)
        rows = row_game.masked(output, history.binary().dense(head), batch, settings.zero_share, 0.0)
        return rows, tables["history"].take(others).binary().dense(head)

    def discriminator_loss(params: Params, generated: Any, tables: Tables, batch: Batch) -> Array:
        own, (rows, graph) = params["discriminator"], generated
        loss = row_game.discriminator_loss(*_judge(own, graph, rows.real, rows.real, rows.fake))
        return loss + discriminator_l2 * row_game.penalty(own)

    def generator_loss(params: Params, generated: Any, tables: Tables, batch: Batch) -> Array:
        rows, graph = generated
        (on_fake,) = _judge(params["discriminator"], graph, rows.real, rows.fake)
        loss = row_game.generator_loss(on_fake, rows, settings.zr_weight or row_game.ZR_WEIGHT)
        return loss + l2 * row_game.penalty(params["generator"])

    def score(generator: Params, query: Query) -> Array:
        return with_tail(_write(generator, query.history, jnp.zeros(_NOISE_SIZE)), shape.items)

    return Model(
        score=score,
        init=init,
        updates=game(discriminator_loss, generator_loss),
        generate=generate,
        generators=("generator",),
        freeze=lambda params, tables: params["generator"],
        epochs=50,
        batch_size=min(-(-shape.users // 12), 256),
        averaging=0.9,
        size_settings="model.hidden or model.max_items",
        serves_new_users=True,
    )


def _write(generator: Params, history: Rows, noise: Array) -> Array:
    weights = generator["history"]["weights"]
    hidden = history.binary().left_of(len(weights)).dot(weights) + generator["history"]["bias"]
    return dense(generator["output"], jnp.tanh(hidden + dense(generator["noise"], noise)))


def _judge(discriminator: Params, graph: Array, real: Array, *rows: Array) -> list[Array]:
    """A logit [batch] for each of `rows`, as a new user node of the `graph` [users, items] that leaves it unchanged."""

    def convolve(side: str, edges: Array, links: Array, features: Array) -> Array:
        return jax.nn.relu(dense(discriminator[side], edges @ features / jnp.maximum(links.sum(1, keepdims=True), 1)))

    users = convolve("users", graph, graph, discriminator["features"])
    items = discriminator["features"] + convolve("items", graph.T, graph.T, users)
    return [
        dense(discriminator["output"], jnp.hstack([row, convolve("users", row, real, items)]))[:, 0] for row in rows
    ]
