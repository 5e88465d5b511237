"""Each user's closest other users, from products of sparse matrices that are too large to hold whole."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

_BLOCK = 256  # rows of a product that exist at one time


def product_blocks(left: sparse.csr_array, right: sparse.csr_array) -> Iterator[tuple[slice, sparse.csr_array]]:
    """`left @ right`, a few rows at a time."""
    right = right.tocsr()
    for first in range(0, left.shape[0], _BLOCK):
        rows = slice(first, first + _BLOCK)
        yield rows, left[rows] @ right


def strongest(left: sparse.csr_array, right: sparse.csr_array, count: int) -> sparse.csr_array:
    """The `count` largest entries in each row of the square `left @ right`, leaving out its diagonal."""
    kept = []
    for rows, block in product_blocks(left.tocsr(), right):
        for user, (first, last) in enumerate(zip(block.indptr[:-1], block.indptr[1:], strict=True), rows.start):
            values = block.data[first:last]
            values[block.indices[first:last] == user] = 0
            if len(values) > count:
                values[np.argpartition(values, -count)[:-count]] = 0
        block.eliminate_zeros()
        kept.append(block.copy())  # the copy frees the dropped entries
    return sparse.vstack(kept, format="csr")


def as_table(graph: sparse.csr_array, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows of at most `count` entries as columns and values, both [users, count]. Spare places have the value 0."""
    filled = np.arange(count) < np.diff(graph.indptr)[:, None]
    columns, values = np.zeros(filled.shape, np.int32), np.zeros(filled.shape, np.float32)
    columns[filled], values[filled] = graph.indices, graph.data
    return columns, values


def row_shares(matrix: sparse.csr_array) -> sparse.csr_array:
    """Rows scaled to sum to 1, which makes a product of such matrices a random walk. Empty rows stay empty."""
    totals = matrix.sum(1)
    return (sparse.diags_array(1 / np.where(totals > 0, totals, 1)) @ matrix).tocsr()
