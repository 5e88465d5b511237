"""Sparse rows on the device.

Every operation walks the stored entries of the chosen rows in fixed-size chunks, for as many chunks as they fill. So
shapes never depend on the data, no row is padded, and a long row costs only its own length.
"""

from collections.abc import Callable
from typing import NamedTuple, Self, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import sparse

_CHUNK = 2048  # the most entries in a chunk
_CHUNK_PER_ROW = 64  # a request for a few users would waste most of a full chunk

Carry = TypeVar("Carry")


class Rows(NamedTuple):
    """A sparse matrix, or a batch of its rows. Row r holds entries start[r] to start[r] + length[r]."""

    start: Array  # int32 [rows]
    length: Array  # int32 [rows]
    columns: Array  # int32 [entries], ascending within a row
    values: Array  # float32 [entries]

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Self:
        """Copies a SciPy matrix to the device.

        Spare entries, which belong to no row, round the length up to a power of two. So a model's programs compile
        once for the rows with and without the validation set.
        """
        matrix = matrix if matrix.has_sorted_indices else matrix.sorted_indices()
        starts = matrix.indptr.astype(np.int32)
        columns, values = (np.zeros(1 << matrix.nnz.bit_length(), kind) for kind in (np.int32, np.float32))
        columns[: matrix.nnz], values[: matrix.nnz] = matrix.indices, matrix.data
        return cls(*jax.device_put((starts[:-1], np.diff(starts), columns, values)))

    def take(self, index: Array) -> "Rows":
        """The rows at `index` [batch]. An index past the end gives an empty row."""
        start, length = (jnp.take(part, index, fill_value=0) for part in (self.start, self.length))
        return self._replace(start=start, length=length)

    def with_values(self, values: Array) -> "Rows":
        return self._replace(values=values)

    def binary(self) -> "Rows":
        return self.with_values(jnp.ones_like(self.values))

    def left_of(self, column: Array | int) -> "Rows":
        """The rows without their entries from `column` on, which is one number or one for each row [rows, 1]."""
        return self._replace(length=self.search(lambda entry: self.columns[entry] < column, (len(self.start), 1))[:, 0])

    def row_of(self, entry: Array) -> Array:
        """The row that holds each entry of a whole matrix."""
        return jnp.searchsorted(self.start, entry, side="right") - 1

    def fold(self, visit: Callable[[Carry, Array, Array], Carry], carry: Carry) -> Carry:
        """Calls `visit(carry, row, entry)` on chunks of entries. Past the last entry, `row` is out of range."""
        size, ends = min(_CHUNK, _CHUNK_PER_ROW * len(self.start)), jnp.cumsum(self.length)
        shift = self.start + self.length - ends

        def chunk(number: Array, carry: Carry) -> Carry:
            first = number * size
            row = jnp.cumsum(jnp.zeros(size, jnp.int32).at[jnp.maximum(ends - first, 0)].add(1, mode="drop"))
            entry = first + jnp.arange(size) + jnp.take(shift, row, mode="clip")
            return visit(carry, row, jnp.minimum(entry, len(self.columns) - 1))

        return jax.lax.fori_loop(0, -(-ends[-1] // size), chunk, carry)

    def add_to(self, dense: Array, place: Array | None = None) -> Array:
        """Adds the rows to `dense` [rows, width], column c going to `place[c]`. Columns past the width are dropped."""

        def visit(dense: Array, row: Array, entry: Array) -> Array:
            column = self.columns[entry] if place is None else place[self.columns[entry]]
            return dense.at[row, column].add(self.values[entry], mode="drop")

        return self.fold(visit, dense)

    def add_product_to(self, other: "Rows", dense: Array, scale: Array, place: Array | None = None) -> Array:
        """Like `add_to`, for the product with the matrix `other`, each row times its `scale`. Not differentiable."""

        def visit(dense: Array, row: Array, entry: Array) -> Array:
            reached = other.take(jnp.where(row < len(self.start), self.columns[entry], len(other.start)))
            weight = self.values[entry] * scale[row]

            def add(dense: Array, via: Array, entry: Array) -> Array:
                column = other.columns[entry] if place is None else place[other.columns[entry]]
                to = jnp.take(row, via, fill_value=len(dense))
                return dense.at[to, column].add(weight[via] * other.values[entry], mode="drop")

            return reached.fold(add, dense)

        return self.fold(visit, dense)

    def dense(self, width: int, place: Array | None = None) -> Array:
        """The rows as a dense [rows, width] array. Not differentiable."""
        return self.add_to(jnp.zeros((len(self.start), width)), place)

    def dot(self, table: Array) -> Array:
        """The product [rows, features] with `table` [columns, features], differentiable with respect to `table`."""
        return _dot(self, table)

    def sample(self, uniform: Array) -> Array:
        """Columns [rows, draws] picked evenly from each row by `uniform` in [0, 1). Arbitrary for an empty row."""
        return self.columns[self.start[:, None] + (uniform * self.length[:, None]).astype(jnp.int32)]

    def search(self, below: Callable[[Array], Array], shape: tuple[int, ...]) -> Array:
        """Bisection: how many of each row's entries satisfy `below(entry)`, which must hold for a prefix of the row."""

        def halve(bounds: tuple[Array, Array]) -> tuple[Array, Array]:
            low, high = bounds
            middle = (low + high) // 2
            right = (low < high) & below(self.start[:, None] + middle)
            return jnp.where(right, middle + 1, low), jnp.where(right, high, middle)

        bounds = jnp.zeros(shape, jnp.int32), jnp.broadcast_to(self.length[:, None], shape)
        return jax.lax.while_loop(lambda bounds: jnp.any(bounds[0] < bounds[1]), halve, bounds)[0]

    def contains(self, columns: Array) -> Array:
        """Whether each row stores each of its `columns` [rows, draws]."""
        before = self.search(lambda entry: self.columns[entry] < columns, columns.shape)
        return (before < self.length[:, None]) & (self.columns[self.start[:, None] + before] == columns)

    def sample_absent(self, uniform: Array, width: Array | int) -> Array:
        """Columns [rows, draws] picked evenly from those that each row lacks. The last column for a full row."""
        rank = (uniform * (width - self.length[:, None])).astype(jnp.int32)
        skipped = self.search(lambda entry: self.columns[entry] - (entry - self.start[:, None]) <= rank, rank.shape)
        return jnp.minimum(rank + skipped, width - 1)


@jax.custom_vjp
def _dot(rows: Rows, table: Array) -> Array:
    def visit(total: Array, row: Array, entry: Array) -> Array:
        return total.at[row].add(rows.values[entry, None] * table[rows.columns[entry]], mode="drop")

    return rows.fold(visit, jnp.zeros((len(rows.start), table.shape[1]), table.dtype))


def _dot_backward(saved: tuple[Rows, Array], cotangent: Array) -> tuple[None, Array]:
    """A loop of unknown length has no automatic derivative, so the transposed product is spelt out."""
    rows, table = saved

    def visit(total: Array, row: Array, entry: Array) -> Array:
        return total.at[rows.columns[entry]].add(rows.values[entry, None] * jnp.take(cotangent, row, 0, fill_value=0))

    return None, rows.fold(visit, jnp.zeros_like(table))


_dot.defvjp(lambda rows, table: (_dot(rows, table), (rows, table)), _dot_backward)
