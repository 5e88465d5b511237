"""iALS (Hu, Koren and Volinsky, ICDM 2008): a factorisation of all cells, in which the positives count for more."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import sparse

from common.data.dataset import Shape, TrainingData
from common.model.memory import require_memory
from common.model.records import (
    ItemVectors,
    Learning,
    Model,
    Tables,
    Vectors,
    by_vectors,
)
from common.model.rows import Rows
from common.model.tables import history_rows
from common.settings import auto, filled, setting

_STEPS = 4  # of conjugate gradients in each solve
_COPIES = 8  # of the factors, during a solve
_ALPHA = 0.35  # times the root of the cells for each positive: sparser data needs its positives to weigh more
_NOISE_MARGIN = 1.1  # the penalty lies a little above the strength of chance


@dataclass(frozen=True)
class Settings:
    # The length of a user's or an item's vector.
    factors: int = setting(128, at_least=1, search=[32, 64, 128, 256], memory=True)
    # A positive weighs 1 + alpha and any other cell 1. Auto goes by the density of the data.
    alpha: float = auto(float, at_least=0, search=(0.3, 300.0))
    # The ridge penalty on every vector. Auto goes by the strength of chance.
    l2: float = auto(float, at_least=0, search=(3.0, 3000.0))
    # Alpha is multiplied by exp(this times the positive's rating or count, standardised among that user's).
    rating_weight: float = setting(0.0, at_least=0, at_most=2, search=[0.0, 0.1, 0.25, 0.5], of_ratings=True)
    # Times that the users and then the items are solved for.
    sweeps: int = setting(8, at_least=1)


def sized(settings: Settings, data: TrainingData) -> Settings:
    shape = data.shape
    settings = filled(settings, alpha=_ALPHA * (shape.users * shape.items / shape.interactions) ** 0.5)
    return filled(settings, l2=(1 + settings.alpha) * _NOISE_MARGIN * _noise(data.positives))


def variant(settings: Settings, shape: Shape) -> list[str]:
    return ["reads ratings"] if settings.rating_weight else []


def build(settings: Settings, shape: Shape) -> Model:
    def with_alphas(rows: Rows) -> Rows:
        return rows.with_values(settings.alpha * jnp.exp(settings.rating_weight * rows.values))

    def prepare(data: TrainingData) -> Tables:
        require_memory(_COPIES * 4 * settings.factors * (shape.users + shape.items))
        start = np.random.default_rng(data.seed).standard_normal((shape.items, settings.factors), np.float32) / 10
        history = history_rows(data.pairs)
        holders = Rows.of(history.matrix(shape.items).T.tocsr())
        return {"items": _alternate(with_alphas(history), with_alphas(holders), start, settings.l2, settings.sweeps)}

    # Known and new users alike are solved for from their history.
    vectors: Vectors[Array] = Vectors(lambda white, query: solve(with_alphas(query.history), white), ItemVectors)
    return Model(Learning(prepare), by_vectors(lambda params, tables: tables["items"], vectors, serves_new_users=True))


def _noise(positives: sparse.csr_array) -> float:
    """Roughly the singular value that chance alone gives. The penalty should drop every direction weaker than that."""
    typical_column = np.exp(np.log(positives.sum(0)[positives.indices]).mean(dtype=np.float64))
    return float(typical_column * positives.nnz / positives.shape[0]) ** 0.25


@jax.jit
def _alternate(history: Rows, holders: Rows, items: Array, l2: float, sweeps: int) -> Array:
    """The items' vectors after all sweeps, whitened."""

    def best_vectors(rows: Rows, others: Array) -> Array:
        white, basis = whiten(others, l2)
        return solve(rows, white) @ basis.T

    items = jax.lax.fori_loop(0, sweeps, lambda _, items: best_vectors(holders, best_vectors(history, items)), items)
    return whiten(items, l2)[0]


def whiten(vectors: Array, l2: float) -> tuple[Array, Array]:
    """QB and a basis B [factors, factors] in which QᵀQ + λI, the part that all rows' equations share, is I."""
    values, directions = jnp.linalg.eigh(vectors.T @ vectors)
    basis = directions * jax.lax.rsqrt(jnp.maximum(values, 0) + l2)
    return vectors @ basis, basis


def solve(rows: Rows, white: Array) -> Array:
    """Each row's p [rows, factors] in (I + Σ α qqᵀ) p = Σ (1 + α) q, where α are its values and q its columns' vectors.

    Conjugate gradients need no matrix per row, and few steps: whitening puts every eigenvalue between 1 and 1 + α.
    """

    def times(vectors: Array) -> Array:
        def visit(total: Array, row: Array, entry: Array, real: Array) -> Array:
            others = real[:, :, None] * white[rows.columns[entry]]
            weights = rows.values[entry][:, :, None] * _inner(vectors[row, None], others)
            return total.at[row].add(jnp.sum(weights * others, 1))

        return rows.fold(visit, vectors)

    def step(_: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        solution, residual, direction = state
        image, error = times(direction), _inner(residual, residual) + 1e-20
        length = error / (_inner(direction, image) + 1e-20)
        residual -= length * image
        return solution + length * direction, residual, residual + _inner(residual, residual) / error * direction

    target = rows.dot(white, lambda alpha: 1 + alpha)
    return jax.lax.fori_loop(0, _STEPS, step, (jnp.zeros_like(target), target, target))[0]


def _inner(left: Array, right: Array) -> Array:
    return jnp.sum(left * right, -1, keepdims=True)
