"""EASE (Steck, WWW 2019): ridge regression of each item on all the others, in closed form.

With P = (XᵀX + λI)⁻¹, a history x scores x - xP / diag(P). With fewer users than items the same scores come from
K = (XXᵀ + λI)⁻¹, since λP = I - XᵀKX.
"""

from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import sparse
from scipy.linalg import blas, lapack

from common.baselines.capping import with_tail
from common.data.dataset import Shape, TrainingData
from common.errors import InputError
from common.model.memory import require_memory
from common.model.records import (
    Learning,
    Model,
    Query,
    Scoring,
    Tables,
)
from common.model.rows import Rows
from common.settings import auto, filled, setting

_BLOCK = 512  # rows that are dense at one time
_DENSE_SHARE = 0.04  # a row this full multiplies faster as a dense one
_COPIES = 3  # of the inverse: on the host, on the device and as scoring weights
_L2, _L2_FOR_EACH_ITEM = 100, 5  # of a mean history: longer ones make the Gram matrix larger


@dataclass(frozen=True)
class Settings:
    # The ridge penalty λ. Auto goes by the mean length of a history.
    l2: float = auto(float, at_least=0, search=(30.0, 3000.0))
    # The side of the largest matrix to invert. With more users and more items than this, only this many of the most
    # popular items are modelled, and the others rank last, by popularity.
    max_size: int = setting(12_000, at_least=1, memory=True)


def sized(settings: Settings, data: TrainingData) -> Settings:
    return filled(settings, l2=_L2 + _L2_FOR_EACH_ITEM * data.shape.mean_history)


def build(settings: Settings, shape: Shape) -> Model:
    by_users = shape.users < shape.items and shape.users <= settings.max_size
    size = min(shape.users, shape.items, settings.max_size)

    def prepare(data: TrainingData) -> Tables:
        require_memory(_COPIES * 4 * size**2)
        return (
            _solve_users(data.positives, settings.l2)
            if by_users
            else _solve_items(data.positives[:, :size], settings.l2)
        )

    score = partial(_score_by_users, settings.l2) if by_users else partial(_score_by_items, shape.items)
    return Model(Learning(prepare), Scoring(lambda params, tables: tables, score, serves_new_users=True))


def _solve_items(positives: sparse.csr_array, l2: float) -> Tables:
    weights = ridge_inverse(positives, l2)
    weights /= -weights.diagonal()
    np.fill_diagonal(weights, 0)
    return {"item_weights": weights}


def _score_by_items(items: int, tables: Tables, query: Query) -> Array:
    weights = tables["item_weights"]
    return with_tail(query.history.left_of(len(weights)).dot(weights, jnp.ones_like), items)


def _solve_users(positives: sparse.csr_array, l2: float) -> Tables:
    holders = positives.T.tocsr()
    inverse = ridge_inverse(holders, l2)
    leverage = [block.multiply(block @ inverse).sum(1) for block in _blocks(holders)]  # the diagonal of XᵀKX
    return {"inverse": inverse, "holders": Rows.of(holders), "leverage": np.concatenate(leverage)}


def _score_by_users(l2: float, tables: Tables, query: Query) -> Array:
    inverse, holders, leverage = tables["inverse"], tables["holders"], tables["leverage"]
    history = query.history.binary().dense(len(leverage))
    stored = tables["history"].take(query.user).binary().dense(len(leverage))
    # KXx [users, batch]. For a training user's own row it is a column of I - λK, which spares the large product.
    neighbours = jax.lax.cond(
        jnp.all(query.user < len(inverse)) & jnp.array_equal(history, stored),
        lambda: (jax.nn.one_hot(query.user, len(inverse)) - l2 * inverse[query.user]).T,
        lambda: inverse @ tables["history"].binary().dot(history.T),
    )
    return (holders.dot(neighbours).T - history * leverage) / (1 - leverage)


def ridge_inverse(matrix: sparse.csr_array, l2: float) -> np.ndarray:
    """(MᵀM + λI)⁻¹ in float32, worked out in one buffer."""
    size = matrix.shape[1]
    full = np.diff(matrix.indptr) > _DENSE_SHARE * size
    thin = matrix[~full]
    gram = np.empty((size, size), np.float32)
    for number, block in enumerate(_blocks(thin.T.tocsr())):
        (block @ thin).toarray(out=gram[number * _BLOCK : (number + 1) * _BLOCK])
    gram[np.diag_indices(size)] += l2
    upper = gram.T  # LAPACK's order. From here on, only the upper triangle is kept.
    for block in _blocks(matrix[full]):
        upper = blas.ssyrk(1.0, block.toarray().T, 1.0, upper, overwrite_c=True)
    upper, failed = lapack.spotrf(upper, overwrite_a=True)
    if failed:
        raise InputError(f"model.l2={l2:g} is too small to solve with on this data. Raise it.")
    lower = lapack.spotri(upper, overwrite_c=True)[0].T
    for first in range(0, size, _BLOCK):
        last = first + _BLOCK
        lower[:last, first:last] += np.tril(lower[first:last, :last], first - 1).T
    return lower


def _blocks(matrix: sparse.csr_array) -> list[sparse.csr_array]:
    return [matrix[first : first + _BLOCK] for first in range(0, matrix.shape[0], _BLOCK)]
