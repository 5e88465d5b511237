"""Our generator over sets of items: the paper's, with ways to serve new users and to save arithmetic."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import linen as nn
from jax import Array
from scipy.fft import next_fast_len

from common.data.dataset import Shape
from common.model.optimiser import adamw
from common.model.records import Batch, ItemVectors, Params, Query, Scoring, States, Tables, Vectors, by_vectors
from common.model.rows import Rows
from fmgan_jax import paper
from fmgan_jax.discriminator import half_kernel, product
from fmgan_jax.filter import FourierFilter
from fmgan_jax.settings import Settings, weight_decay

TASTE_GAIN = 4.0  # over the item count. The first layer sums V u over all items, which would drown the condition.
_DROPOUT = 0  # a stream of the examples' keys


def item_weights(settings: Settings, standard_ratings: Array) -> Array:
    """A positive weight for each stored entry, larger for the items that its user rated higher."""
    return jnp.exp(settings.rating_weight * standard_ratings)


class SparseHistory(NamedTuple):
    """Whole histories, weighted as in training but kept sparse for scoring."""

    settings: Settings
    rows: Rows
    length_power: float  # a history is divided by its length to this power

    def dot(self, table: Array) -> Array:
        """The product with `table` [items, width]."""
        return self.rows.dot(table, lambda ratings: item_weights(self.settings, ratings)) * self._scale()

    def dense(self, items: int) -> Array:
        return self.rows.with_values(item_weights(self.settings, self.rows.values)).dense(items) * self._scale()

    def _scale(self) -> Array:
        return jnp.maximum(self.rows.length, 1)[:, None] ** -self.length_power


class InputLayer(nn.Module):
    """filter([V u; c]) W1: the item embeddings, the concatenation, the filter and the first dense layer."""

    settings: Settings
    items: int

    def setup(self) -> None:
        settings, items = self.settings, self.items
        self.item_vectors = self.param("item_vectors", nn.initializers.normal(0.1), (items, settings.embedding_size))
        self.taste_kernel = half_kernel(self, "taste_kernel", items, settings.hidden)
        self.condition_kernel = half_kernel(self, "condition_kernel", items, settings.hidden)
        self.span = settings.filter_span if settings.filter else None
        random_start = settings.filter_start == "random"
        if self.span == "joint":
            self.joint_filter = FourierFilter(2 * items, random_start)
        elif self.span == "halves":
            self.taste_filter = FourierFilter(next_fast_len(items, real=True), random_start)
            self.condition_filter = FourierFilter(next_fast_len(items, real=True), random_start)

    def __call__(self, user_vectors: Array, condition: Array) -> Array:
        """[batch, embedding_size] and [batch, items] -> [batch, width]."""
        if self.span == "joint":
            taste, condition = self.filtered(user_vectors @ self.item_vectors.T, condition)
            from_taste = product(taste, self.taste_kernel, self.settings.dtype)
        else:
            # V u has low rank, so it is cheaper to push V's few columns through the layer than the batch.
            basis, condition = self.filtered(self.item_vectors.T, condition)
            from_taste = user_vectors @ (basis @ self.taste_kernel)
        return from_taste + product(condition, self.condition_kernel, self.settings.dtype)

    def filtered(self, taste: Array, condition: Array) -> list[Array]:
        """The two halves [rows, items] of the preference vector after the filter."""
        if self.span == "joint":
            return jnp.hsplit(self.joint_filter(jnp.hstack([taste, condition])), 2)
        return [self.taste_filter(taste), self.condition_filter(condition)] if self.span else [taste, condition]

    def fold(self) -> tuple[Array, Array]:
        """Matrices A [embedding_size, width] and B [items, width] such that the layer, being linear, is u A + c B."""
        taste, condition = self.taste_kernel.T, self.condition_kernel.T
        if self.span == "joint":
            kernel = jnp.concatenate([taste, condition], axis=1)
            taste, condition = jnp.split(self.joint_filter.transposed(kernel), 2, axis=1)
        elif self.span == "halves":
            taste, condition = self.taste_filter.transposed(taste), self.condition_filter.transposed(condition)
        return (taste @ self.item_vectors).T, condition.T


class OutputLayers(nn.Module):
    """The rest of equation 8, up to the logits: `depth` dense layers, counting the one in the InputLayer."""

    settings: Settings
    items: int

    def setup(self) -> None:
        settings = self.settings
        self.first_bias = self.param("first_bias", nn.initializers.zeros, (settings.hidden,))
        self.layers = [nn.Dense(settings.hidden, dtype=settings.dtype) for _ in range(settings.depth - 2)]
        self.kernel = self.param("kernel", nn.initializers.normal(0.02), (settings.hidden, self.items))
        self.bias = self.param("bias", nn.initializers.zeros, (self.items,))

    def __call__(self, hidden: Array, dropout_mask: Array | float = 1.0) -> Array:
        """[batch, width] -> logits [batch, items]."""
        return product(self.last_hidden(hidden) * dropout_mask, self.kernel, self.settings.dtype) + self.bias

    def last_hidden(self, hidden: Array) -> Array:
        hidden = nn.relu(hidden + self.first_bias)
        for layer in self.layers:
            hidden = nn.relu(layer(hidden))
        return hidden


class Generator(nn.Module):
    """Equations 5 to 8, up to the logits."""

    settings: Settings
    users: int
    items: int

    def setup(self) -> None:
        settings = self.settings
        self.input_layer = InputLayer(settings, self.items)
        self.output_layers = OutputLayers(settings, self.items)
        if settings.user_embedding == "id":
            start = nn.initializers.normal(0.1)
            self.user_vectors = self.param("user_vectors", start, (self.users, settings.embedding_size))

    def __call__(self, user: Array, history: Array, condition: Array, dropout_mask: Array | float = 1.0) -> Array:
        """Users [batch] with their history and condition [batch, items] -> logits [batch, items]."""
        return self.output_layers(self.input_layer(self.embed(user, history), condition), dropout_mask)

    def fold(self) -> tuple[Array, Array]:
        return self.input_layer.fold()

    def last_hidden(
        self, folded: tuple[Array, Array], user: Array, history: SparseHistory, condition: SparseHistory | Array
    ) -> Array:
        """The last layer's input, from the result of `fold`: no transform, and only the rows of users' own items."""
        return self.output_layers.last_hidden(self.embed(user, history) @ folded[0] + condition.dot(folded[1]))

    def embed(self, user: Array, history: SparseHistory | Array) -> Array:
        if self.settings.user_embedding == "id":
            return jnp.take(self.user_vectors, user, axis=0, fill_value=0)
        return history.dot(self.input_layer.item_vectors) * (TASTE_GAIN / self.items)


def init(settings: Settings, shape: Shape, key: Array, tables: Tables) -> States:
    (first, second), row = jax.random.split(key), jnp.zeros((1, shape.items))
    variables = Generator(settings, shape.users, shape.items).init(first, jnp.zeros(1, jnp.int32), row, row)
    return paper.players(settings, variables, second, row, adamw(settings.learning_rate, weight_decay(settings, shape)))


def forward(settings: Settings, shape: Shape, params: Params, batch: Batch, history: Array) -> tuple[Array, Any]:
    """A training pass over `history` [batch, items]: the condition and the logits."""
    condition = batch.uniform(paper.NOISE, shape.items) if settings.condition == "noise" else history
    mask = batch.dropout_mask(_DROPOUT, settings.dropout, settings.hidden)
    generator = Generator(settings, shape.users, shape.items)
    return condition, generator.apply(params["generator"], batch.index, history, condition, mask)


class Frozen(NamedTuple):
    variables: Params
    folded: tuple[Array, Array]


def scoring(settings: Settings, shape: Shape, length_power: float) -> Scoring[Frozen]:
    generator: Any = Generator(replace(settings, dtype="float32"), shape.users, shape.items)

    def freeze(params: Params, tables: Tables) -> Frozen:
        return Frozen(params["generator"], generator.apply(params["generator"], method="fold"))

    def query_vectors(weights: Frozen, query: Query) -> Array:
        history = SparseHistory(settings, query.history, length_power)
        condition = paper.fixed_noise(query.user, shape.items) if settings.condition == "noise" else history
        return generator.apply(weights.variables, weights.folded, query.user, history, condition, method="last_hidden")

    def item_vectors(weights: Frozen) -> ItemVectors:
        output = weights.variables["params"]["output_layers"]
        return ItemVectors(output["kernel"].T, output["bias"])

    return by_vectors(freeze, Vectors(query_vectors, item_vectors), settings.user_embedding == "history")
