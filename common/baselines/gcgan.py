"""An adaptation of GCGAN (Sasagawa, Kawai and Nobuhara, JACIII 2021), whose discriminator is a graph network.

The original generates ratings from a user's attributes. There are none here, so the history takes their place.
"""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from common.baselines import row_game
from common.baselines.capping import capped, with_tail
from common.baselines.factors import small_vectors
from common.baselines.layers import GLOROT, SparseDense
from common.baselines.row_game import Settings, sized
from common.data.dataset import Shape
from common.model.records import Batch, Learning, Model, Params, Query, Scoring, SharedPass, States, Tables, game
from common.model.rows import Rows

__all__ = ["Settings", "build", "sized"]

_NOISE = 2  # a stream of the examples' keys
_NOISE_SIZE = 16
_GRAPH_USERS = 64  # drawn at each step to make up the discriminator's graph
_FEATURES = 16  # of a node in it


class Generator(nn.Module):
    hidden: int
    items: int

    @nn.compact
    def __call__(self, history: Rows, noise: Array) -> Array:
        """Logits [batch, items]."""
        hidden = SparseDense(self.items, self.hidden, row_game.SMALL, name="history")(
            history.binary().left_of(self.items)
        )
        hidden += nn.Dense(self.hidden, kernel_init=row_game.SMALL, name="noise")(noise)
        return nn.Dense(self.items, kernel_init=row_game.SMALL, name="output")(nn.tanh(hidden))


class Discriminator(nn.Module):
    @nn.compact
    def __call__(self, graph: Array, real: Array, *rows: Array) -> list[Array]:
        """A logit [batch] for each of `rows`, as a new user node that leaves the `graph` [users, items] unchanged."""
        features = self.param("features", small_vectors, (graph.shape[1], _FEATURES))
        to_users, to_items = (nn.Dense(_FEATURES, kernel_init=GLOROT, name=side) for side in ("users", "items"))
        output = nn.Dense(1, kernel_init=GLOROT, name="output")

        def convolve(layer: nn.Dense, edges: Array, links: Array, features: Array) -> Array:
            return nn.relu(layer(edges @ features / jnp.maximum(links.sum(1, keepdims=True), 1)))

        users = convolve(to_users, graph, graph, features)
        items = features + convolve(to_items, graph.T, graph.T, users)
        return [output(jnp.hstack([row, convolve(to_users, row, real, items)]))[:, 0] for row in rows]


def variant(settings: Settings, shape: Shape) -> list[str]:
    return ["an adaptation", *capped(settings.max_items, shape)]


def build(settings: Settings, shape: Shape) -> Model:
    head = min(shape.items, settings.max_items)
    generator: Any = Generator(settings.hidden, head)
    discriminator: Any = Discriminator()

    def init(key: Array, tables: Tables) -> States:
        (first, second), row = jax.random.split(key), jnp.zeros((1, head))
        variables = generator.init(first, tables["history"], jnp.zeros(_NOISE_SIZE))
        return row_game.players(settings, variables, discriminator.init(second, row, row, row))

    def generate(params: Params, tables: Tables, batch: Batch) -> tuple[row_game.Generated, Array]:
        history = tables["history"].take(batch.index)
        output = generator.apply(params["generator"], history, batch.uniform(_NOISE, _NOISE_SIZE) - 0.5)
        others = jax.random.randint(batch.shared_key, (_GRAPH_USERS,), 0, shape.users)
        rows = row_game.masked(output, history.binary().dense(head), batch, settings.zero_share, 0.0)
        return rows, tables["history"].take(others).binary().dense(head)

    def discriminator_loss(params: Params, generated: Any, tables: Tables, batch: Batch) -> Array:
        own, (rows, graph) = params["discriminator"], generated
        loss = row_game.discriminator_loss(*discriminator.apply(own, graph, rows.real, rows.real, rows.fake))
        return loss + settings.discriminator_l2 * row_game.penalty(own)

    def generator_loss(params: Params, generated: Any, tables: Tables, batch: Batch) -> Array:
        rows, graph = generated
        (on_fake,) = discriminator.apply(params["discriminator"], graph, rows.real, rows.fake)
        loss = row_game.generator_loss(on_fake, rows, settings.zr_weight)
        return loss + settings.l2 * row_game.penalty(params["generator"])

    def score(variables: Params, query: Query) -> Array:
        return with_tail(generator.apply(variables, query.history, jnp.zeros(_NOISE_SIZE)), shape.items)

    return Model(
        Learning(
            init=init, updates=game(discriminator_loss, generator_loss), generate=SharedPass(("generator",), generate)
        ),
        Scoring(lambda params, tables: params["generator"], score, serves_new_users=True),
        row_game.schedule(shape.users),
    )
