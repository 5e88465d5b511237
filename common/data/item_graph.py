"""The graph of items that users hold together: its strongest links, and its spectrum."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from common.data.events import Events

BLOCK = 512  # rows of a product that exist at one time
_LONGEST_HISTORY = 1024  # items. Pairs grow with the square of a history, so a longer one is sampled.
_ROUNDS = 3  # of subspace iteration, each of which passes over all ratings twice
_SPARE = 16  # vectors at least, which speed up the last that are kept
_NOISE = 1e-6  # of the largest eigenvalue; a weaker direction is rounding error


def scaled(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> sparse.csr_array:
    """Each entry times its row's factor and its column's."""
    values = matrix.data * np.repeat(rows, np.diff(matrix.indptr)) * columns[matrix.indices]
    return sparse.csr_array((values.astype(np.float32), matrix.indices, matrix.indptr), matrix.shape)


def inverse_root(degrees: np.ndarray) -> np.ndarray:
    return np.maximum(degrees, 1, dtype=np.float32) ** -0.5


def normalised(positives: sparse.csr_array) -> sparse.csr_array:
    """Each entry divided by the roots of its user's degree and its item's."""
    return scaled(positives, inverse_root(positives.sum(1)), inverse_root(positives.sum(0)))


def row_blocks[Matrix: (sparse.csr_array, np.ndarray)](matrix: Matrix) -> Iterator[Matrix]:
    return (matrix[first : first + BLOCK] for first in range(0, matrix.shape[0], BLOCK))


def strongest(matrix: sparse.csr_array, count: int) -> sparse.csr_array:
    """Only the `count` entries of each row that are furthest from 0."""
    length, size = np.diff(matrix.indptr), np.abs(matrix.data)
    kept = np.repeat(length <= count, length)
    for row in np.flatnonzero(length > count):
        first, last = matrix.indptr[row : row + 2]
        kept[first + np.argpartition(size[first:last], -count)[-count:]] = True
    starts = np.append(0, np.minimum(length, count).cumsum()).astype(matrix.indptr.dtype)
    return sparse.csr_array((matrix.data[kept], matrix.indices[kept], starts), matrix.shape)


def strongest_of_dense(block: np.ndarray, count: int) -> sparse.csr_array:
    """As `strongest`. Entries of 0 are dropped."""
    count = min(count, block.shape[1])
    columns = np.sort(np.argpartition(np.abs(block), -count)[:, -count:].astype(np.int32))
    starts = count * np.arange(len(block) + 1, dtype=np.int32)
    kept = sparse.csr_array((np.take_along_axis(block, columns, 1).ravel(), columns.ravel(), starts), block.shape)
    kept.eliminate_zeros()
    return kept


def held_together(positives: sparse.csr_array, count: int) -> sparse.csr_array:
    """[items, items]: each item's `count` strongest links in the normalised graph, its own among them."""
    return shared_users(normalised(positives), count)


def shared_users(links: sparse.csr_array, count: int, columns: np.ndarray | None = None) -> sparse.csr_array:
    """[items, items]: the `count` largest in each row of `links`ᵀ `links`, in the marked `columns` or all."""
    length = np.diff(links.indptr)
    if length.max(initial=0) > _LONGEST_HISTORY:
        is_kept = np.random.default_rng(0).random(links.nnz) * np.repeat(length, length) < _LONGEST_HISTORY
        links = sparse.csr_array((links.data * is_kept, links.indices, links.indptr), links.shape, copy=True)
        links.eliminate_zeros()
    targets = links if columns is None else scaled(links, np.ones(len(length)), columns)
    return sparse.vstack([strongest(block @ targets, count) for block in row_blocks(links.T.tocsr())], format="csr")


def two_steps(links: sparse.csr_array, count: int) -> sparse.csr_array:
    """[items, items]: each item's `count` strongest paths of two of these links, by way of a third item."""
    links = links - sparse.diags_array(links.diagonal())
    return sparse.vstack([strongest(block @ links, count) for block in row_blocks(links)], format="csr")


def followed_by(in_order: Events, weights: np.ndarray) -> sparse.csr_array:
    """[items, items]: how often the column followed the row, weighted by lag, over the roots of their counts."""
    items = in_order.shape[1]
    total = sparse.csr_array((items, items), dtype=np.float32)
    for lag, weight in enumerate(weights, 1):
        same = in_order.user[lag:] == in_order.user[:-lag]
        pairs = in_order.item[:-lag][same], in_order.item[lag:][same]
        total += sparse.csr_array((np.full(same.sum(), weight, np.float32), pairs), total.shape)
    factors = inverse_root(np.bincount(in_order.item, minlength=items))
    return scaled(total, factors, factors)


def spectrum(positives: sparse.csr_array, count: int, seed: int) -> np.ndarray:
    """[items, count]: the normalised graph's eigenvectors, smoothest first. Past the graph's rank they are 0."""
    links = normalised(positives)
    holders = links.T.tocsr()
    basis = np.random.default_rng(seed).standard_normal((links.shape[1], count + max(count // 4, _SPARE)), np.float32)
    for _ in range(_ROUNDS):
        basis = _orthonormal(holders @ _orthonormal(links @ basis))
    return np.ascontiguousarray(basis[:, :count])


def _orthonormal(vectors: np.ndarray) -> np.ndarray:
    """The left singular vectors of a tall matrix, strongest first. This way is several times as fast as a QR."""
    values, directions = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
    factors = np.where(values > _NOISE * values[-1], np.maximum(values, 1e-30) ** -0.5, 0)
    return vectors @ (directions * factors)[:, ::-1].astype(np.float32)
