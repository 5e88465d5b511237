"""iALS (Hu, Koren and Volinsky, ICDM 2008): a factorisation of all cells, in which the positives count for more."""

from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import sparse

from common.data.rows import Rows
from common.settings import setting
from common.training.devices import require_memory
from common.training.model import Model, Query, Shape, Tables

_STEPS = 4  # of conjugate gradients in each solve
_COPIES = 8  # of the factors, during a solve


@dataclass(frozen=True)
class Settings:
    # The length of a user's or an item's vector.
    factors: int = setting(128, at_least=1, search=[32, 64, 128, 256])
    # A positive weighs 1 + alpha and any other cell 1. 0 sizes it from the density of the data.
    alpha: float = setting(0.0, at_least=0, search=(0.5, 50.0))
    # The ridge penalty on every vector. 0 sizes it from the data.
    l2: float = setting(0.0, at_least=0, search=(5.0, 300.0))
    # Times that the users and then the items are solved for.
    sweeps: int = setting(8, at_least=1)


def build(settings: Settings, shape: Shape) -> Model:
    alpha = settings.alpha or 0.35 * (shape.users * shape.items / shape.interactions) ** 0.5

    def prepare(positives: sparse.csr_array, trust: sparse.csr_array, seed: int) -> Tables:
        require_memory(_COPIES * 4 * settings.factors * (shape.users + shape.items), "Lower model.factors.")
        l2 = settings.l2 or (1 + alpha) * _noise(positives)
        start = np.random.default_rng(seed).standard_normal((shape.items, settings.factors), np.float32) / 10
        return {
            "items": _alternate(Rows.of(positives), Rows.of(positives.T.tocsr()), start, alpha, l2, settings.sweeps)
        }

    return Model(
        prepare=prepare,
        freeze=lambda params, tables: tables["items"],
        score=partial(_score, alpha),
        serves_new_users=True,
    )


def _noise(positives: sparse.csr_array) -> float:
    """Roughly the singular value that chance alone gives. The penalty should drop every direction weaker than that."""
    typical_column = np.exp(np.log(positives.sum(0)[positives.indices]).mean(dtype=np.float64))
    return 1.1 * float(typical_column * positives.nnz / positives.shape[0]) ** 0.25


def _score(alpha: float, white_items: Array, query: Query) -> Array:
    """Known and new users alike are solved for from their history."""
    return solve(query.history, white_items, alpha) @ white_items.T


@jax.jit
def _alternate(history: Rows, holders: Rows, items: Array, alpha: float, l2: float, sweeps: int) -> Array:
    """The items' vectors after all sweeps, whitened."""

    def best_vectors(rows: Rows, others: Array) -> Array:
        white, basis = whiten(others, l2)
        return solve(rows, white, alpha) @ basis.T

    items = jax.lax.fori_loop(0, sweeps, lambda _, items: best_vectors(holders, best_vectors(history, items)), items)
    return whiten(items, l2)[0]


def whiten(vectors: Array, l2: float) -> tuple[Array, Array]:
    """QB and a basis B [factors, factors] in which QᵀQ + λI, the part that all rows' equations share, is I."""
    values, directions = jnp.linalg.eigh(vectors.T @ vectors)
    basis = directions * jax.lax.rsqrt(jnp.maximum(values, 0) + l2)
    return vectors @ basis, basis


def solve(rows: Rows, white: Array, alpha: float) -> Array:
    """Each row's p [rows, factors] in (I + α Σ qqᵀ) p = (1 + α) Σ q, summing over the whitened vectors of its columns.

    Conjugate gradients need no matrix per row, and few steps because every eigenvalue is between 1 and 1 + α.
    """

    def times(vectors: Array) -> Array:
        def visit(total: Array, row: Array, entry: Array, real: Array) -> Array:
            others = real[:, :, None] * white[rows.columns[entry]]
            return total.at[row].add(alpha * jnp.sum(_inner(vectors[row, None], others) * others, 1))

        return rows.fold(visit, vectors)

    def step(_: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        solution, residual, direction = state
        image, error = times(direction), _inner(residual, residual) + 1e-20
        length = error / (_inner(direction, image) + 1e-20)
        residual -= length * image
        return solution + length * direction, residual, residual + _inner(residual, residual) / error * direction

    target = (1 + alpha) * rows.binary().dot(white)
    return jax.lax.fori_loop(0, _STEPS, step, (jnp.zeros_like(target), target, target))[0]


def _inner(left: Array, right: Array) -> Array:
    return jnp.sum(left * right, -1, keepdims=True)
