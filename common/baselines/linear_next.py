"""A linear next-item model, after SLIST (Choi et al., WWW 2021): ridge regression of what follows on what came before.

For each event, S holds it and the items before it, and T the next few. B = (SᵀS + λI)⁻¹ SᵀT, and a user's scores are
their latest row of S times B.
"""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import sparse

from common.baselines.capping import capped, with_tail
from common.data.dataset import Shape, TrainingData
from common.data.events import Events
from common.model import windows
from common.model.memory import require_memory
from common.model.records import Learning, Model, Query, Scoring, Tables
from common.model.ridge import ridge_inverse
from common.model.sequences import check_has_times
from common.model.tables import sequence_rows
from common.settings import setting

_BEFORE = np.exp(-np.arange(10, dtype=np.float32) / 2)  # weights by lag; the eleventh would be under 1%
_AFTER = np.exp(-np.arange(4, dtype=np.float32))
_COPIES = 4  # of the matrix: the inverse, and the weights on the host, on the device and for scoring


@dataclass(frozen=True)
class Settings:
    # The ridge penalty λ.
    l2: float = setting(100.0, above=0, search=(10.0, 1000.0))
    # Only this many of the most popular items are modelled. The others rank last, by popularity.
    max_size: int = setting(12_500, at_least=1, memory=True)


def variant(settings: Settings, shape: Shape) -> list[str]:
    return capped(settings.max_size, shape)


def build(settings: Settings, shape: Shape) -> Model:
    size = min(shape.items, settings.max_size)

    def prepare(data: TrainingData) -> Tables:
        check_has_times(data, "linear_next")
        require_memory(_COPIES * 4 * size**2)
        before = _nearby(data.in_order, -np.arange(len(_BEFORE)), _BEFORE)[:, :size]
        after = _nearby(data.in_order, 1 + np.arange(len(_AFTER)), _AFTER)[:, :size]
        before = before[after.sum(1) > 0]
        moments = before.T @ after[after.sum(1) > 0]
        return {"item_weights": ridge_inverse(before, settings.l2) @ moments.toarray(), "sequence": sequence_rows(data)}

    def score(weights: Array, query: Query) -> Array:
        latest = windows.latest(query, len(_BEFORE))
        lag, items = latest.events.length[:, None] - 1 - jnp.arange(latest.length), latest.items()
        share = jnp.where((lag >= 0) & (items < size), jnp.asarray(_BEFORE)[lag], 0)
        return with_tail(sum(share[:, n, None] * weights[items[:, n]] for n in range(latest.length)), shape.items)  # type: ignore[arg-type]

    return Model(
        Learning(prepare), Scoring(lambda params, tables: tables["item_weights"], score, serves_new_users=True)
    )


def _nearby(events: Events, offsets: np.ndarray, weights: np.ndarray) -> sparse.csr_array:
    """[events, items]: the weighted items of the same user's events at these offsets from each."""
    total, here = sparse.csr_array((len(events), events.shape[1]), dtype=np.float32), np.arange(len(events))
    for offset, weight in zip(offsets, weights, strict=True):
        there = (here + offset).clip(0, len(events) - 1)
        rows = here[(there == here + offset) & (events.user[there] == events.user)]
        total += sparse.csr_array((np.full(len(rows), weight), (rows, events.item[rows + offset])), total.shape)
    return total
