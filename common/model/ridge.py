"""Ridge regression of each item on all the others, in closed form."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from common.data.dataset import Shape
from common.data.item_graph import BLOCK, row_blocks
from common.errors import InputError

_ROWS = 48  # of weights at a time, few enough to be transposed in a CPU's cache
_DENSE_SHARE = 0.04  # a row this full multiplies faster as a dense one
_L2, _L2_FOR_EACH_ITEM = 100, 5  # of a mean history: longer ones make the Gram matrix larger


def copies() -> int:
    """Of the inverse, at once. On a CPU, one is the device's and one is being worked out, saved or loaded."""
    return 2 if jax.default_backend() == "cpu" else 4


def usual_l2(shape: Shape) -> float:
    return _L2 + _L2_FOR_EACH_ITEM * shape.mean_history


def item_weights(positives: sparse.csr_array, l2: float) -> np.ndarray:
    """[items, items]: the weight of the row's item in predicting the column's."""
    weights = ridge_inverse(positives, l2)
    weights /= -weights.diagonal()
    np.fill_diagonal(weights, 0)
    return weights


def item_weights_by_users(positives: sparse.csr_array, l2: float, items: int) -> Iterator[np.ndarray]:
    """`item_weights` among the first `items` items, a block of rows at a time, from a solve of users x users."""
    holders = positives.T.tocsr()
    inverse, holders = ridge_inverse(holders, l2), holders[:items]
    rest = 1 - leverage(holders, inverse)
    for first in range(0, holders.shape[0], _ROWS):
        weights = np.divide((holders @ (holders[first : first + _ROWS] @ inverse).T).T, rest, order="C")
        np.fill_diagonal(weights[:, first:], 0)
        yield weights


def leverage(holders: sparse.csr_array, inverse: np.ndarray) -> np.ndarray:
    """The diagonal of XᵀKX, for the items' rows `holders` of Xᵀ and K = (XXᵀ + λI)⁻¹."""
    return np.concatenate([block.multiply(block @ inverse).sum(1) for block in row_blocks(holders)])


def ridge_inverse(matrix: sparse.csr_array, l2: float) -> np.ndarray:
    """(MᵀM + λI)⁻¹ in float32."""
    size = matrix.shape[1]
    full = np.diff(matrix.indptr) > _DENSE_SHARE * size
    thin = matrix[~full]
    gram = np.empty((size, size), np.float32)
    for number, block in enumerate(row_blocks(thin.T.tocsr())):
        (block @ thin).toarray(out=gram[number * BLOCK : (number + 1) * BLOCK])
    gram[np.diag_indices(size)] += l2
    upper = gram.T  # LAPACK's order. From here on, only the upper triangle is kept.
    for block in row_blocks(matrix[full]):
        upper = blas.ssyrk(1.0, block.toarray().T, 1.0, upper, overwrite_c=True)
    inverse = _inverted(upper) if jax.default_backend() == "cpu" else np.array(_inverted_on_device(upper.T))
    if np.isnan(inverse[-1, -1]):
        raise InputError(f"model.l2={l2:g} is too small to solve with on this data. Raise it.")
    return inverse


def _inverted(upper: np.ndarray) -> np.ndarray:
    """In place, from the upper triangle. Like JAX's inverse, it is NaN if the matrix is not positive definite."""
    upper, failed = lapack.spotrf(upper, overwrite_a=True)
    if failed:
        return np.full((1, 1), np.nan)
    lower = lapack.spotri(upper, overwrite_c=True)[0].T
    for first in range(0, len(lower), BLOCK):
        last = first + BLOCK
        lower[:last, first:last] += np.tril(lower[first:last, :last], first - 1).T
    return lower


@jax.jit
def _inverted_on_device(lower: jax.Array) -> jax.Array:
    """It takes several copies of the matrix, which on a CPU would halve the size that fits."""
    with jax.default_matmul_precision("highest"):
        factor = jax.lax.linalg.cholesky(lower, symmetrize_input=False)
        return jax.scipy.linalg.cho_solve((factor, True), jnp.eye(len(lower)))
