"""SBPR (Zhao, McAuley and King, CIKM 2014): BPR in which friends' items rank between a user's own and the rest."""

from dataclasses import dataclass
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import sparse

from common.baselines import pairs
from common.baselines.factors import factors_in
from common.data.dataset import Shape, TrainingData
from common.model.memory import require_memory
from common.model.records import (
    Batch,
    Model,
    Params,
    Tables,
    Update,
)
from common.model.rows import Rows
from common.settings import setting

_SOCIAL = 1  # a stream of the examples' keys
_BYTES = 32  # for each of a user's friends' items, while they are counted


@dataclass(frozen=True)
class Settings(pairs.Settings):
    social: ClassVar[bool] = True

    # The share of the loss that goes through a friend's item; the rest is BPR's. 1 is the paper's loss.
    social_share: float = setting(1.0, at_least=0, at_most=1)


def variant(settings: Settings, shape: Shape) -> list[str]:
    return (["SBPR + BPR"] if settings.social_share < 1 else []) + pairs.variant(settings, shape)


def build(settings: Settings, shape: Shape) -> Model:
    def prepare(data: TrainingData) -> Tables:
        return {"social": Rows.of(social_items(data.positives, data.trust))}

    def loss(params: Params, generated: None, tables: Tables, batch: Batch) -> Array:
        vectors, drawn = factors_in(params["factors"]), pairs.draw(tables, batch)
        social = tables["social"].take(drawn.users)
        entry = social.start + (batch.uniform(_SOCIAL) * social.length).astype(jnp.int32)
        items = jnp.column_stack([drawn.items, social.columns[entry]])
        own, other, friends = vectors.of_own_items(drawn.users, items).T
        through = jax.nn.softplus((friends - own) / (1 + social.values[entry])) + jax.nn.softplus(other - friends)
        share = settings.social_share * (social.length > 0)
        ranking = share * through + (1 - share) * jax.nn.softplus(other - own)
        penalty = pairs.penalty(vectors, drawn) + drawn.valid * share * jnp.sum(vectors.items[items[:, 2]] ** 2, 1) / 2
        return drawn.valid * ranking + settings.l2 * penalty

    learning = pairs.learning(settings, shape, Update("sbpr", ("factors",), loss), more_tables=prepare)
    return Model(learning, pairs.scoring(), pairs.schedule(shape))


def social_items(positives: sparse.csr_array, trust: sparse.csr_array) -> sparse.csr_array:
    """Users x items: for each item that a user lacks, the number of their friends who have it."""
    most = np.minimum(trust @ positives.sum(1), positives.shape[1]).sum(dtype=np.float64)
    require_memory(_BYTES * most, "Give it fewer trust links.")
    counts = trust @ positives
    return counts - counts.multiply(positives)
