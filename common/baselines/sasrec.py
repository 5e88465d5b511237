"""SASRec (Kang and McAuley, ICDM 2018) with a full softmax: causal self-attention, with a loss at every position."""

from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from common.baselines import next_item
from common.baselines.next_item import EMBEDDING, FeedForward, Settings
from common.data.dataset import Shape, TrainingData
from common.model import sequences, windows
from common.model.optimiser import adamw, train_states
from common.model.records import Batch, Learning, Model, Params, States, Tables, Update
from common.model.windows import Dropout, Positions, Windows
from common.settings import filled

__all__ = ["Settings", "build", "sized"]

_WINDOWS, _DROPOUTS = (24, 100), (0.5, 0.1)  # for short histories and for long ones


class Network(nn.Module):
    settings: Settings
    items: int

    @nn.compact
    def __call__(self, cut: Windows, positions: Positions, dropout: Dropout) -> Array:
        width = self.settings.factors
        items = self.param("item_vectors", EMBEDDING, (self.items, width))[positions.pack(cut.items())]
        steps = self.param("position_vectors", EMBEDDING, (cut.length, width))[positions.step]
        hidden, causal = dropout(items * width**0.5 + steps, 0), jnp.tri(cut.length, dtype=bool)
        for number in range(self.settings.depth):
            one_head = positions.unpack(nn.Dense(3 * width)(nn.LayerNorm()(hidden)))[:, :, None]
            query, key, value = jnp.split(one_head, 3, axis=3)
            attended = nn.dot_product_attention(query, key, value, mask=causal)[:, :, 0]
            hidden += dropout(nn.Dense(width)(positions.pack(attended)), 2 * number + 1)
            hidden += dropout(FeedForward(widening=1)(nn.LayerNorm()(hidden)), 2 * number + 2)
        return nn.LayerNorm()(hidden)


def sized(settings: Settings, data: TrainingData) -> Settings:
    sequences.check_has_times(data, "sasrec")
    is_long = sequences.has_long_histories(data.shape)
    return filled(settings, window=_WINDOWS[is_long], dropout=_DROPOUTS[is_long])


def variant(settings: Settings, shape: Shape) -> list[str]:
    return ["full softmax"]


def build(settings: Settings, shape: Shape) -> Model:
    network: Any = Network(settings, shape.items)

    def init(key: Array, tables: Tables) -> States:
        return train_states(
            adamw(settings.learning_rate), network=sequences.init(network, key, tables, settings.window)
        )

    def loss(params: Params, generated: None, tables: Tables, batch: Batch) -> Array:
        cut = windows.of_batch(tables, batch, settings.window)
        positions = Positions.of(cut, windows.places_for(tables, len(batch.index), settings.window))
        query = network.apply(params["network"], cut, positions, Dropout.of(batch, positions, settings.dropout))
        target = tables["sequence"].columns[windows.draw_targets(tables, batch, cut, positions)]
        return positions.total(next_item.softmax_loss(params["network"], query, target)) / windows.mean_window(tables)

    learning = Learning(
        lambda data: windows.window_tables(data, settings.window), init, (Update("softmax", ("network",), loss),)
    )
    return Model(
        windows.over_windows(learning, settings.window),
        next_item.scoring(
            lambda variables, query: sequences.after_last_event(network, variables, query, settings.window)
        ),
        sequences.schedule(shape, settings.window),
    )
