"""FMLP-Rec (Zhou et al., WWW 2022), the source of FMGAN's filter: a free spectrum along time in place of attention.

Its convolution is circular, so every position sees every other. Each prefix of a history is therefore an example of its
own, and only its last position has a loss.
"""

import math
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from common.baselines import next_item
from common.baselines.next_item import EMBEDDING, FeedForward, Settings
from common.data.dataset import Shape, TrainingData
from common.model import sequences
from common.model.optimiser import adamw, train_states
from common.model.records import Batch, Learning, Model, Params, Query, States, Tables, Update
from common.model.rows import Rows
from common.model.tables import sequence_rows
from common.model.windows import Dropout
from common.settings import filled

__all__ = ["Settings", "build", "sized"]

_WINDOWS, _DROPOUTS = (8, 16), (0.5, 0.2)  # for short histories and for long ones: a step costs examples x window
_BATCH_SIZE, _MOST_EXAMPLES = 512, 200_000  # an epoch of a larger log takes a sample of its prefixes
_EVENT = 1000  # a stream of the examples' keys, clear of those of dropout


class Network(nn.Module):
    settings: Settings
    items: int

    @nn.compact
    def __call__(self, prefix: Rows, dropout: Dropout) -> Array:
        """[batch, width], from the last events of each prefix. A short one is padded on the left."""
        length, width, batch = self.settings.window, self.settings.factors, len(prefix.start)
        step = prefix.length[:, None] - length + jnp.arange(length)
        items = self.param("item_vectors", EMBEDDING, (self.items, width))[prefix.columns[prefix.start[:, None] + step]]
        hidden = jnp.where(step[:, :, None] >= 0, items, 0) + self.param("position_vectors", EMBEDDING, (length, width))

        def drop(values: Array, stream: int) -> Array:
            return dropout(values.reshape(batch, -1), stream).reshape(values.shape)

        hidden = drop(nn.LayerNorm()(hidden), 0)
        # A real signal's spectrum is real at frequency 0 and at the Nyquist frequency, and cuFFT relies on that.
        is_complex = (2 * jnp.arange(length // 2 + 1) % length != 0)[:, None]
        for number in range(self.settings.depth):
            real, imaginary = self.param(f"spectrum_{number}", EMBEDDING, (2, length // 2 + 1, width))
            spectrum = jnp.fft.rfft(hidden, axis=1) * jax.lax.complex(real, imaginary * is_complex)
            hidden = nn.LayerNorm()(hidden + drop(jnp.fft.irfft(spectrum, length, axis=1), 2 * number + 1))
            hidden = hidden[:, -1:] if number == self.settings.depth - 1 else hidden  # only that position is read
            hidden = nn.LayerNorm()(hidden + drop(FeedForward(widening=4)(hidden), 2 * number + 2))
        return hidden[:, -1]


def sized(settings: Settings, data: TrainingData) -> Settings:
    sequences.check_has_times(data, "fmlprec")
    is_long = sequences.has_long_histories(data.shape)
    return filled(settings, window=_WINDOWS[is_long], dropout=_DROPOUTS[is_long])


def variant(settings: Settings, shape: Shape) -> list[str]:
    return ["full softmax"]


def build(settings: Settings, shape: Shape) -> Model:
    network: Any = Network(settings, shape.items)
    examples = min(shape.events, _MOST_EXAMPLES)

    def init(key: Array, tables: Tables) -> States:
        variables = network.init(key, tables["sequence"].take(jnp.zeros(1, jnp.int32)), Dropout())
        return train_states(adamw(settings.learning_rate), network=variables)

    def loss(params: Params, generated: None, tables: Tables, batch: Batch) -> Array:
        sequence = tables["sequence"]
        event = ((batch.index + batch.uniform(_EVENT)) * (sequence.length.sum() / examples)).astype(jnp.int32)
        prefix = sequence.take(sequence.row_of(event))
        length = event - prefix.start
        query = network.apply(params["network"], prefix._replace(length=length), Dropout(batch.keys, settings.dropout))
        is_real = (length > 0) & (length < prefix.length)
        return is_real * next_item.softmax_loss(params["network"], query, sequence.columns[event])

    def query_vectors(variables: Params, query: Query) -> Array:
        return network.apply(variables, query.sequence, Dropout())

    updates = (Update("softmax", ("network",), loss),)
    batch_size = min(_BATCH_SIZE, math.ceil(shape.events / sequences.steps(shape)))
    return Model(
        Learning(lambda data: {"sequence": sequence_rows(data)}, init, updates, examples=lambda tables: examples),
        next_item.scoring(query_vectors),
        sequences.schedule(shape._replace(events=examples), settings.window)._replace(batch_size=batch_size),
    )
