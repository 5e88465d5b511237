"""Ridge regression of each item on all the others, in closed form."""

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from common.data.dataset import Shape
from common.data.item_graph import BLOCK, row_blocks
from common.errors import InputError

_DENSE_SHARE = 0.04  # a row this full multiplies faster as a dense one
_L2, _L2_FOR_EACH_ITEM = 100, 5  # of a mean history: longer ones make the Gram matrix larger


def usual_l2(shape: Shape) -> float:
    return _L2 + _L2_FOR_EACH_ITEM * shape.mean_history


def item_weights(positives: sparse.csr_array, l2: float) -> np.ndarray:
    """[items, items]: the weight of the row's item in predicting the column's."""
    weights = ridge_inverse(positives, l2)
    weights /= -weights.diagonal()
    np.fill_diagonal(weights, 0)
    return weights


def ridge_inverse(matrix: sparse.csr_array, l2: float) -> np.ndarray:
    """(MᵀM + λI)⁻¹ in float32, worked out in one buffer."""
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
    upper, failed = lapack.spotrf(upper, overwrite_a=True)
    if failed:
        raise InputError(f"model.l2={l2:g} is too small to solve with on this data. Raise it.")
    lower = lapack.spotri(upper, overwrite_c=True)[0].T
    for first in range(0, size, BLOCK):
        last = first + BLOCK
        lower[:last, first:last] += np.tril(lower[first:last, :last], first - 1).T
    return lower
