"""The rating head, fitted on the host to standardised ratings.

    rating(u, i) = s[u] M t[i] + m (a[u] . g[i] + f[u] . b[i])

f and g are the main directions of the learnt user and item vectors, and a and b are ridge regressions on them of what
the biases leave unexplained. s and t summarise a user's and an item's ratings, starting with 1 and the bias. M and m
start as "add it all up" and are corrected on rows held out from the rest, which show how far each part can be trusted.
"""

from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import sparse

from common.data.interactions import Interactions
from common.evaluation.ratings import fit_biases
from common.model.records import Rater, Tables, Vectors
from common.model.tables import everyone

_DIRECTIONS = 12
_SUMMARY = 4  # the length of s and t
_SHRINKAGE = 3.0  # of the biases. Like the two penalties, it counts in ratings.
_VECTOR_PENALTY = 250.0
_MIXING_PENALTY = 100.0
_HELD_OUT, _MOST_HELD_OUT = 0.15, 200_000
_BLOCK = 256  # users mapped together


def rater(vectors: Vectors[Any], with_vector: int) -> Rater[Any]:
    """The head of a model whose weights are (params, tables), and whose first `with_vector` items have a vector."""

    @jax.jit
    def of_everyone(weights: Any) -> tuple[Array, Array]:
        known = everyone(weights[1])
        users = len(known.user)
        blocks = jnp.arange(-(-users // _BLOCK) * _BLOCK).reshape(-1, _BLOCK)
        mapped = jax.lax.map(lambda block: vectors.query(weights, known.take(block)), blocks).reshape(blocks.size, -1)
        return mapped[:users], vectors.items(weights).vectors[:with_vector]

    return Rater(lambda weights, rows: fit(rows, *of_everyone(weights)), predict)


def fit(rows: Interactions, user_vectors: Array, item_vectors: Array) -> Tables:
    mean, spread = np.float32(rows.rating.mean(dtype=np.float64)), np.float32(rows.rating.std(dtype=np.float64) or 1)
    rows = replace(rows, rating=(rows.rating - mean) / spread)
    f, g = _directions(user_vectors, rows.user, rows.shape[0]), _directions(item_vectors, rows.item, rows.shape[1])
    out = np.random.default_rng(0).random(len(rows), np.float32) < min(_HELD_OUT, _MOST_HELD_OUT / len(rows))
    out[0] = False  # at least one row stays
    held_out = rows.select(out)
    terms = _terms(_sides(rows.select(~out), f, g), held_out.user, held_out.item)
    mixing = np.zeros(terms.shape[1], np.float32)
    mixing[[1, _SUMMARY, -1]] = 1  # the item's bias, the user's bias and the vectors' part
    gram = terms.T @ terms + _MIXING_PENALTY * np.eye(len(mixing))
    mixing += np.linalg.solve(gram, terms.T @ (held_out.rating - terms @ mixing))
    return _sides(rows, f, g) | {"mean": mean, "mixing": spread * mixing}


def predict(head: Tables, users: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Ratings [pairs]. A code past the known ones counts as a user or an item with no ratings."""
    return head["mean"] + _terms(head, users, items) @ head["mixing"]


def _terms(sides: Tables, users: np.ndarray, items: np.ndarray) -> np.ndarray:
    """[pairs, terms]: each product of an element of s with one of t, then the vectors' part."""
    s, user = np.hsplit(sides["users"].take(users, 0, mode="clip"), [_SUMMARY])
    t, item = np.hsplit(sides["items"].take(items, 0, mode="clip"), [_SUMMARY])
    return np.column_stack([_outer(s, t), (user * item).sum(1)])


def _sides(rows: Interactions, f: np.ndarray, g: np.ndarray) -> Tables:
    """Each user's [s, a, f] and each item's [t, g, b], with a last row for those unknown."""
    biases = fit_biases(rows, _SHRINKAGE)
    left = (rows.rating - biases.predict(rows.user, rows.item)).astype(np.float32)
    rated, residuals = rows.matrix(), rows.matrix(left)
    a = _ridge(rated, g, residuals @ g)
    explained = np.einsum("ifg,ig->if", (rated.T @ _outer(f, a)).reshape(len(g), f.shape[1], -1), g)
    b = _ridge(rated.T, f, residuals.T @ f - explained)
    s, t = _summary(biases.user, rows.user, left), _summary(biases.item, rows.item, left)
    user, item = (np.pad(np.hstack(pair), ((0, 1), (0, 0))) for pair in ((a, f), (g, b)))
    return {"users": np.hstack([s, user]), "items": np.hstack([t, item])}


def _summary(bias: np.ndarray, codes: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """[codes, 4]: 1, the bias, how few the ratings are, and how much they scatter."""
    count = np.bincount(codes, minlength=len(bias)) + _SHRINKAGE
    scatter = np.bincount(codes, np.abs(residuals) - np.abs(residuals).mean(), len(bias)) / count
    return np.column_stack([np.ones(len(bias)), bias, (_SHRINKAGE / count) ** 0.5 - 0.5, 2 * scatter]).astype(
        np.float32
    )


def _directions(vectors: Array, codes: np.ndarray, size: int) -> np.ndarray:
    """[size, directions], each with a mean square of 1 over the ratings. Rows past the last vector are 0."""
    counts = np.bincount(codes, minlength=size)[: len(vectors), None].astype(np.float32)
    centred = np.asarray(vectors) - np.average(vectors, 0, counts[:, 0] + 1e-6)
    variances, axes = np.linalg.eigh(centred.T @ (counts * centred) / len(codes))
    directions = centred @ (axes / np.sqrt(np.abs(variances) + 1e-8))[:, -_DIRECTIONS:]
    return np.pad(directions, ((0, size - len(vectors)), (0, 0)))


def _ridge(rated: sparse.sparray, features: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Each row's weights on the `features` of the columns it stores, given the sums of features times target."""
    size = features.shape[1]
    grams = (rated @ _outer(features, features)).reshape(-1, size, size) + _VECTOR_PENALTY * np.eye(size, dtype="f")
    return np.linalg.solve(grams, moments[:, :, None])[:, :, 0]


def _outer(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Each row's outer product, flattened."""
    return (left[:, :, None] * right[:, None]).reshape(len(left), left.shape[1] * right.shape[1])
