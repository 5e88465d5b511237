"""ESRF's graph of users, in which a link is the stronger the more triangles it lies in."""

from scipy import sparse

from common.baselines.neighbours import closest
from common.data.item_graph import row_blocks

_SHARED_ITEMS = 5  # users with more in common than this are linked even if neither trusts the other


def triangles(trust: sparse.csr_array) -> sparse.csr_array:
    """The sum of the seven trust motifs' matrices.

    Between them the motifs cover every way to direct a triangle's sides, and each counts a triangle once for each pair
    of its corners. So their sum counts the triangles of the undirected graph.
    """
    linked = trust.maximum(trust.T).tocsr()
    return _product_at(linked, linked, linked)


def motif_graph(positives: sparse.csr_array, trust: sparse.csr_array, count: int) -> sparse.csr_array:
    """Each user's `count` strongest links in the sum of the trust graph and all ten motifs."""
    alike = closest(positives, positives.T, count)
    total = trust + triangles(trust) + _product_at(positives, positives.T, trust) + alike * (alike > _SHARED_ITEMS)
    return closest(total, sparse.eye_array(trust.shape[0]), count)


def _product_at(left: sparse.csr_array, right: sparse.csr_array, links: sparse.csr_array) -> sparse.csr_array:
    blocks, right = zip(row_blocks(left), row_blocks(links), strict=True), right.tocsr()
    return sparse.vstack([(rows @ right) * wanted for rows, wanted in blocks], format="csr")
