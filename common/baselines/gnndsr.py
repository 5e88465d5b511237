"""GNN-DSR (Lin, Chen and Wang, DASFAA 2022): ratings from recent and lasting interests, and those of neighbours.

Users and items mirror each other. A user's events are the items that they rated, and their neighbours are their
friends. An item's events are its raters, and its neighbours are similar items. No rating is part of its own input.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from scipy import sparse

from common.baselines import rating_frame
from common.baselines.neighbours import as_table, closest
from common.data import item_graph
from common.data.dataset import Shape, TrainingData
from common.data.events import pair_keys
from common.data.interactions import Interactions
from common.model.optimiser import train_states
from common.model.records import Batch, Learning, Model, Params, Schedule, States, Tables, Update
from common.model.rows import Rows
from common.settings import setting

_OTHER = {"user": "item", "item": "user"}
_LEVELS = 10  # of ratings, each with a vector: half stars on a scale of five
_SLOPE = 0.2  # of the leaky ReLUs
_EPOCHS, _BATCH_SIZE, _PATIENCE = 20, 256, 4
_NODES_AT_ONCE = 1024
_EMBEDDING = nn.initializers.normal(1.0)  # smaller vectors fade to nothing in the product of the two interests


@dataclass(frozen=True)
class Settings:
    """The defaults are the release's."""

    social: ClassVar[bool] = True

    # The length of every vector.
    factors: int = setting(128, at_least=4, memory=True)
    # The most events, and the most neighbours, that a node reads.
    window: int = setting(30, at_least=1, memory=True)
    # The number of LSTM layers.
    depth: int = setting(4, at_least=1)
    dropout: float = setting(0.5, at_least=0, below=1)
    # RMSprop's step size, and the penalty on all weights.
    learning_rate: float = setting(1e-3, above=0)
    l2: float = setting(1e-4, at_least=0)


class Sample(NamedTuple):
    """Some events of each node in a batch, oldest first."""

    others: Array  # int32 [batch, window]: the nodes of the other side
    levels: Array  # int32 [batch, window]: the ratings
    length: Array  # int32 [batch]


class Mlp(nn.Module):
    features: int

    @nn.compact
    def __call__(self, first: Array, second: Array) -> Array:
        joined = jnp.concatenate(jnp.broadcast_arrays(first, second), -1)
        return nn.Dense(self.features)(nn.leaky_relu(nn.Dense(first.shape[-1])(joined), _SLOPE))


class Pooling(nn.Module):
    """Attention over `values` [batch, n, width] where `present`, guided by `keys`, and then a layer."""

    @nn.compact
    def __call__(self, values: Array, keys: Array, present: Array) -> Array:
        shared = nn.Dense(values.shape[2], use_bias=False)
        weights = jax.nn.softmax(jnp.where(present[..., None], Mlp(1)(shared(values), shared(keys)), -1e9), 1)
        return nn.relu(nn.Dense(values.shape[2])(jnp.sum(weights * present[..., None] * values, 1)))


class Interest(nn.Module):
    """The lasting interest times the recent one, both from a node's events."""

    depth: int

    @nn.compact
    def __call__(self, own: Array, others: Array, sample: Sample) -> Array:
        width, place = own.shape[1], jnp.arange(others.shape[1])
        events = recent = Mlp(width)(others, nn.Embed(_LEVELS, width, embedding_init=_EMBEDDING)(sample.levels))
        for _ in range(self.depth):
            layer: Any = nn.RNN(nn.OptimizedLSTMCell(width))
            recent = layer(recent)
        last = jnp.sum((place == sample.length[:, None] - 1)[..., None] * recent, 1)
        return Pooling()(events, own[:, None], place < sample.length[:, None]) * last


class Network(nn.Module):
    settings: Settings
    shape: Shape

    def setup(self) -> None:
        width, counts = self.settings.factors, {"user": self.shape.users, "item": self.shape.items}
        self.vectors = {side: nn.Embed(counts[side], width, embedding_init=_EMBEDDING) for side in _OTHER}
        self.interests = {side: Interest(self.settings.depth) for side in _OTHER}
        self.circles = {side: Pooling() for side in _OTHER}
        self.joins = {side: nn.Sequential([nn.Dense(2 * width), nn.relu, nn.Dense(width), nn.relu]) for side in _OTHER}

    def interest(self, side: str, node: Array, sample: Sample) -> Array:
        return self.interests[side](self.vectors[side](node), self.vectors[_OTHER[side]](sample.others), sample)

    def final(self, side: str, node: Array, interest: Array, tables: Tables) -> Array:
        """Joins the nodes' own `interest` with their neighbours', which `tables["interests"]` holds."""
        neighbours, present = tables[side]["neighbours"][node], tables[side]["is_neighbour"][node]
        values = jnp.hstack([interest[:, None], tables["interests"][side][neighbours]])
        keys = self.vectors[side](jnp.column_stack([node, neighbours]))
        pooled = self.circles[side](values, keys, jnp.pad(present, ((0, 0), (1, 0)), constant_values=True))
        return self.joins[side](jnp.hstack([interest, pooled]))

    def __call__(self, tables: Tables, example: Array, uniform: Array) -> list[Array]:
        """The vectors of each example's user and of its item, which know nothing of its rating."""
        vectors = []
        for side, draws in zip(_OTHER, jnp.hsplit(uniform, 2), strict=True):
            node = tables["pairs"][side][example]
            sample = sample_events(tables[side]["events"].take(node), draws, tables[side]["place"][example])
            vectors.append(self.final(side, node, self.interest(side, node, sample), tables))
        return vectors


class Head(nn.Module):
    @nn.compact
    def __call__(self, user: Array, item: Array) -> Array:
        width = user.shape[-1]
        hidden = nn.relu(nn.Dense(width)(user) + nn.Dense(width, use_bias=False)(item))
        return nn.Dense(1)(nn.relu(nn.Dense(width // 4)(hidden)))[..., 0]


def variant(settings: Settings, shape: Shape) -> list[str]:
    return ["an adaptation"]


def build(settings: Settings, shape: Shape) -> Model:
    network: Any = Network(settings, shape)
    head: Any = Head()
    counts, window = {"user": shape.users, "item": shape.items}, settings.window

    def prepare(data: TrainingData) -> Tables:
        rated = rating_frame.rated_pairs(data)
        to_unit_length = item_graph.inverse_root(data.positives.sum(0))
        columns = item_graph.scaled(data.positives, np.ones(shape.users), to_unit_length)
        graphs = {"user": item_graph.strongest(data.trust, window), "item": closest(columns.T, columns, window)}
        return rating_frame.examples(rated) | {side: _side(side, rated, data, graphs[side], window) for side in _OTHER}

    def init(key: Array, tables: Tables) -> States:
        (first, second), vector = jax.random.split(key), jnp.zeros((1, settings.factors))
        tables = tables | {"interests": dict.fromkeys(_OTHER, vector)}
        optimiser = optax.chain(optax.add_decayed_weights(settings.l2), optax.rmsprop(settings.learning_rate, 0.99))
        variables = network.init(first, tables, jnp.arange(1), jnp.zeros((1, 2 * window)))
        return train_states(optimiser, network=variables, head=head.init(second, vector, vector))

    def begin_epoch(params: Params, tables: Tables, key: Array | None = None) -> Tables:
        """Everybody's interest, once an epoch. Working it out for each example's neighbours costs 30 times as much."""

        def interest(side: str, node: Array) -> Array:
            sample = sample_events(tables[side]["events"].take(node), jnp.full((len(node), window), 0.5))
            return network.apply(params["network"], side, node, sample, method="interest")

        return {"interests": {side: _for_all(interest, side, counts[side]) for side in _OTHER}}

    def loss(params: Params, generated: None, tables: Tables, batch: Batch) -> Array:
        user, item = network.apply(params["network"], tables, batch.index, batch.uniform(0, 2 * window))
        user_mask, item_mask = (batch.dropout_mask(stream, settings.dropout, settings.factors) for stream in (1, 2))
        predicted = head.apply(params["head"], user * user_mask, item * item_mask)
        return (predicted - tables["pairs"]["rating"][batch.index]) ** 2

    def vectors(params: Params, tables: Tables) -> Tables:
        tables = tables | begin_epoch(params, tables)

        def final(side: str, node: Array) -> Array:
            return network.apply(params["network"], side, node, tables["interests"][side][node], tables, method="final")

        return {f"{side}s": _for_all(final, side, counts[side]) for side in _OTHER} | {"head": params["head"]}

    update = Update("squared_error", ("network", "head"), loss)
    return Model(
        Learning(prepare, init, (update,), begin_epoch=begin_epoch, examples=rating_frame.count_examples),
        rating_frame.scoring(vectors, lambda frozen, user, item: head.apply(frozen["head"], user, item)),
        Schedule(_EPOCHS, _BATCH_SIZE, _PATIENCE, averages_steps=True, by_rmse=True),
    )


def sample_events(events: Rows, uniform: Array, left_out: Array | None = None) -> Sample:
    """One event from each of even stretches of a row, or all if they fit. `left_out` [batch] is a place to skip."""
    window = uniform.shape[1]
    count = events.length[:, None] - (0 if left_out is None else 1)
    edges = jnp.arange(window + 1) * jnp.maximum(count, window) // window
    place = edges[:, :-1] + (uniform * jnp.diff(edges)).astype(jnp.int32)
    entry = events.start[:, None] + (place if left_out is None else place + (place >= left_out[:, None]))
    others, levels = (jnp.where(place < count, part[entry], 0) for part in (events.columns, events.values))
    return Sample(others, levels.astype(jnp.int32), jnp.minimum(count[:, 0], window))


def _side(side: str, rated: Interactions, data: TrainingData, graph: sparse.csr_array, window: int) -> Tables:
    """Each node's events in order and its neighbours, and each example's place among its node's events."""
    node, other, events = getattr(rated, side), getattr(rated, _OTHER[side]), data.events
    latest = np.searchsorted(pair_keys(events.user, events.item), pair_keys(rated.user, rated.item), "right") - 1
    order = np.lexsort((np.zeros(len(rated)) if events.time is None else events.time[latest], node))
    length = np.bincount(node, minlength=graph.shape[0])
    level = np.round((rated.rating - rated.rating.min()) / np.ptp(rated.rating) * (_LEVELS - 1))
    neighbours, strength = as_table(graph, window)
    return {
        "events": Rows.of_entries(length, other[order], level[order]),
        "place": (np.argsort(order) - (np.cumsum(length) - length)[node]).astype(np.int32),
        "neighbours": neighbours,
        "is_neighbour": strength > 0,
    }


def _for_all(vectors_of: Any, side: str, count: int) -> Array:
    size = min(count, _NODES_AT_ONCE)
    nodes = jnp.arange(-(-count // size) * size).reshape(-1, size) % count
    return jax.lax.map(lambda node: vectors_of(side, node), nodes).reshape(nodes.size, -1)[:count]
