"""The frame that SASRec and FMLP-Rec share: item and position vectors, blocks, and a softmax over all items."""

from dataclasses import dataclass
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from common.model.records import ItemVectors, Params, Scoring, Vectors, by_vectors
from common.settings import auto, setting

EMBEDDING = nn.initializers.normal(0.02)  # as in both releases


@dataclass(frozen=True)
class Settings:
    # The length of an item's vector.
    factors: int = setting(64, at_least=1, search=[32, 64, 128], memory=True)
    # The number of blocks.
    depth: int = setting(2, at_least=1)
    # The most events that the network reads. Here and in the next, auto goes by the mean length of a history.
    window: int = auto(int, at_least=1, memory=True)
    dropout: float = auto(float, at_least=0, below=1, search=(0.1, 0.7))
    # Adam's step size.
    learning_rate: float = setting(3e-3, above=0, search=(1e-3, 1e-2))


class FeedForward(nn.Module):
    widening: int

    @nn.compact
    def __call__(self, hidden: Array) -> Array:
        return nn.Dense(hidden.shape[-1])(nn.relu(nn.Dense(self.widening * hidden.shape[-1])(hidden)))


def softmax_loss(variables: Params, query: Array, target: Array) -> Array:
    """[queries]: the cross-entropy over all items, whose vectors are those of the input."""
    vectors = variables["params"]["item_vectors"]
    return jax.nn.logsumexp(query @ vectors.T, axis=1) - jnp.sum(query * vectors[target], axis=1)


def scoring(query: Any) -> Scoring[Params]:
    vectors: Vectors[Params] = Vectors(query, lambda variables: ItemVectors(variables["params"]["item_vectors"]))
    return by_vectors(lambda params, tables: params["network"], vectors, serves_new_users=True)
