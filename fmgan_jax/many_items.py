"""`hidden_items` for a large catalogue, at a cost that follows the events.

The filter and the game span the head, the most popular items. The rest of a history is read by look-up, and a pool
stands for the rest of the catalogue in the output.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from flax import linen as nn
from jax import Array

from common.data.dataset import Shape
from common.model.optimiser import adamw
from common.model.pools import widening_pool
from common.model.records import (
    Batch,
    ItemVectors,
    Learning,
    Model,
    Params,
    Query,
    Scoring,
    SharedPass,
    States,
    Tables,
    Vectors,
    by_vectors,
)
from common.model.rows import Rows
from fmgan_jax import generator, hidden_items, paper
from fmgan_jax.discriminator import product
from fmgan_jax.settings import Settings, schedule, weight_decay


class Generator(nn.Module):
    """Equations 5 to 8 on the head, up to the last layer's input, plus the sum of the shown items' output vectors."""

    settings: Settings
    items: int

    def setup(self) -> None:
        settings, zeros = self.settings, nn.initializers.zeros
        self.input_layer = generator.InputLayer(settings, settings.head)
        self.first_bias = self.param("first_bias", zeros, (settings.hidden,))
        self.layers = [nn.Dense(settings.hidden) for _ in range(settings.depth - 2)]
        self.vectors = self.param("vectors", nn.initializers.normal(0.02), (self.items, settings.hidden))
        self.bias = self.param("bias", zeros, (self.items,))

    def __call__(self, history: Rows, head: Array, scale: Array) -> Array:
        """From the items shown and the head's among them [batch, head], both to be multiplied by `scale` [batch, 1]."""
        user = scale * head @ self.input_layer.item_vectors * (generator.TASTE_GAIN / self.settings.head)
        hidden = nn.relu(self.input_layer(user, scale * head) + self.first_bias)
        for layer in self.layers:
            hidden = nn.relu(layer(hidden))
        summed = scale * history.dot(self.vectors, lambda marks: jnp.maximum(marks, 0))
        return hidden + summed


def build(settings: Settings, shape: Shape) -> Model:
    return Model(_learning(settings, shape), _scoring(settings, shape), schedule(settings, shape))


def _learning(settings: Settings, shape: Shape) -> Learning:
    network: Any = Generator(settings, shape.items)

    def init(key: Array, tables: Tables) -> States:
        (first, second), row = jax.random.split(key), jnp.zeros((1, settings.head))
        variables = network.init(first, tables["history"].take(jnp.zeros(1, jnp.int32)), row, jnp.ones((1, 1)))
        return paper.players(
            settings, variables, second, row, adamw(settings.learning_rate, weight_decay(settings, shape))
        )

    def generate(params: Params, tables: Tables, batch: Batch) -> paper.Generated:
        own, rows = network.bind(params["generator"]), tables["marks"].take(batch.index)
        draws = jax.random.uniform(batch.shared_key, (max(settings.pool - settings.head, 1),))
        pool = widening_pool(draws, shape.items, settings.head)
        marks = pool.values(rows)
        hidden_count = rows.dot(jnp.ones((shape.items, 1)), _is_hidden)
        scale = jnp.maximum(rows.length[:, None] - hidden_count, 1) ** -hidden_items.LENGTH_POWER
        head = marks[:, : settings.head]
        query = own(rows, jnp.maximum(head, 0), scale) * batch.dropout_mask(0, settings.dropout, settings.hidden)

        # `hidden_items.logistic_loss`, in which each item of the pool stands for its band and every hidden item counts.
        offset = jnp.log(jnp.maximum(hidden_count, 1) / shape.items)
        logits = product(query, own.vectors[pool.columns].T, settings.dtype) + own.bias[pool.columns] + offset
        on_hidden = (
            jnp.sum(query * rows.dot(own.vectors, _is_hidden), axis=1) + rows.dot(own.bias[:, None], _is_hidden)[:, 0]
        )
        on_pool = jnp.where(marks > 0, 0, hidden_items.softplus(logits)) @ jnp.exp(pool.log_band)
        loss = (on_pool - on_hidden) * jax.lax.rsqrt(jnp.maximum(hidden_count[:, 0], 1))

        fake = jnp.where(head > 0, 0, jax.nn.sigmoid(logits[:, : settings.head]))
        return paper.Generated(scale * jnp.maximum(head, 0), _is_hidden(head), fake, loss)

    return Learning(
        init=init,
        updates=paper.updates(settings),
        generate=SharedPass(("generator",), generate),
        begin_epoch=partial(hidden_items.hide_some, settings),
    )


def _is_hidden(marks: Array) -> Array:
    return (marks < 0).astype(jnp.float32)


def _scoring(settings: Settings, shape: Shape) -> Scoring[Params]:
    network: Any = Generator(replace(settings, dtype="float32"), shape.items)

    def query_vectors(variables: Params, query: Query) -> Array:
        history = query.history.with_values(generator.item_weights(settings, query.history.values))
        scale = jnp.maximum(history.length, 1)[:, None] ** -hidden_items.LENGTH_POWER
        return network.apply(variables, history, history.dense(settings.head), scale)

    def item_vectors(variables: Params) -> ItemVectors:
        return ItemVectors(variables["params"]["vectors"], variables["params"]["bias"])

    return by_vectors(lambda params, tables: params["generator"], Vectors(query_vectors, item_vectors), True)
