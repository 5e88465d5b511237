"""Our generator over events in order: the filter runs along time, and an MLP follows it."""

import jax.numpy as jnp
from flax import linen as nn
from jax import Array

from common.model.windows import Dropout, Positions, Windows
from fmgan_jax.discriminator import product
from fmgan_jax.filter import CausalFilter
from fmgan_jax.settings import Settings

_EMBEDDING = nn.initializers.normal(0.02)  # small, so that the first softmax is nearly flat
HALF_LIVES = (1.0, 4.0, 16.0)  # of the trends, in periods: from 1.5% to a quarter of the events
_GAIN_STEP = 4.0  # Adam moves every parameter at about the same rate, and the few gains have further to go


class Block(nn.Module):
    """Adds to its input a gated filter of it, and then an MLP of it."""

    settings: Settings
    number: int

    @nn.compact
    def __call__(self, hidden: Array, positions: Positions, dropout: Dropout) -> Array:
        """[places, width] -> the same."""
        width = hidden.shape[1]
        signal, gate = jnp.hsplit(nn.Dense(2 * width)(nn.LayerNorm()(hidden)), 2)
        signal = positions.unpack(signal)
        mixed = positions.pack(CausalFilter()(signal) if self.settings.filter else running_mean(signal))
        hidden += dropout(nn.Dense(width)(nn.LayerNorm()(mixed) * nn.silu(gate)), 2 * self.number + 1)
        inner = nn.gelu(nn.Dense(2 * width)(nn.LayerNorm()(hidden)))
        return hidden + dropout(nn.Dense(width)(inner), 2 * self.number + 2)


def running_mean(signal: Array) -> Array:
    """What stands in for the filter in its ablation: [batch, time, channels] -> the same."""
    length = signal.shape[1]
    return jnp.tri(length) / jnp.arange(1, length + 1)[:, None] @ signal


class SequenceGenerator(nn.Module):
    """A query vector after each event, from that event and those before it. Its item vectors also make the scores."""

    settings: Settings
    items: int

    def setup(self) -> None:
        settings, zeros = self.settings, nn.initializers.zeros
        self.item_vectors = self.param("item_vectors", _EMBEDDING, (self.items, settings.hidden))
        self.bias = self.param("bias", zeros, (self.items,))
        self.from_earlier = nn.Dense(settings.hidden, use_bias=False, kernel_init=zeros)
        self.blocks = [Block(settings, number) for number in range(settings.depth)]
        self.first_norm, self.last_norm = nn.LayerNorm(), nn.LayerNorm()
        if settings.trend:
            self.trend_gains = self.param("trend_gains", zeros, (len(HALF_LIVES),))
        if settings.own_counts:
            self.count_gains = self.param("count_gains", zeros, (settings.hidden + 1, 3))
            self.repeat_bias = self.param("repeat_bias", zeros, (self.items,))

    def __call__(self, windows: Windows, positions: Positions, dropout: Dropout) -> Array:
        """[places, width]. The events before the window reach it as the scaled sum of their vectors."""
        earlier = windows.just_before()
        summary = earlier.dot(self.item_vectors, jnp.ones_like) / jnp.maximum(earlier.length, 1)[:, None] ** 0.5
        hidden = dropout(self.first_norm(self.item_vectors[positions.pack(windows.items())]), 0)
        hidden += self.from_earlier(summary)[positions.window]
        for block in self.blocks:
            hidden = block(hidden, positions, dropout)
        return self.last_norm(hidden)

    def logits(self, query: Array, items: Array | slice) -> Array:
        """[queries, items]."""
        return product(query, self.item_vectors[items].T, self.settings.dtype) + self.bias[items]

    def trend_logits(self, log_counts: Array) -> Array:
        """[..., half-lives, items] -> [..., items]."""
        return _GAIN_STEP * jnp.sum(self.trend_gains[:, None] * log_counts, axis=-2)

    def count_logits(self, query: Array, items: Array | slice, within: Array, earlier: Array) -> Array:
        """For having had an item at all, and how often within the window and before it. The query sets the gains."""
        gains = _GAIN_STEP * (query @ self.count_gains[1:] / query.shape[1] + self.count_gains[0])
        at_all = (gains[:, :1] + self.repeat_bias[items]) * (within + earlier > 0)
        return at_all + gains[:, 1:2] * jnp.log1p(within) + gains[:, 2:] * jnp.log1p(earlier)
