"""Each user's closest other users, from products of sparse matrices that are too large to hold whole."""

import numpy as np
from scipy import sparse

from common.data import item_graph


def closest(left: sparse.csr_array, right: sparse.csr_array, count: int) -> sparse.csr_array:
    """The `count` largest entries in each row of the square `left @ right`, leaving out its diagonal."""
    kept, right = [], right.tocsr()
    for number, rows in enumerate(item_graph.row_blocks(left.tocsr())):
        block = rows @ right
        own = np.repeat(number * item_graph.BLOCK + np.arange(block.shape[0]), np.diff(block.indptr))
        block.data[block.indices == own] = 0
        block.eliminate_zeros()
        kept.append(item_graph.strongest(block, count))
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
