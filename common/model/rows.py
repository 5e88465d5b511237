"""Sparse rows on the device.

Every operation walks the stored entries of the chosen rows in fixed-size chunks, for as many chunks as they fill. So
shapes never depend on the data, no row is padded to another's length, and a long row costs only its own length.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import sparse

_RUN = 8  # neighbouring entries of one row, which share the work of finding that row
_CHUNK = 256  # the most runs in a chunk, which then stays in a CPU's cache
_ACCELERATOR_CHUNK = 2**15  # there each chunk costs a trip to the host, and a small one leaves the device idle
_CHUNK_PER_ROW = 8  # a request for a few users would waste most of a full chunk

Weigh = Callable[[Array], Array]


class Rows(NamedTuple):
    """A sparse matrix, or a batch of its rows. Row r holds entries start[r] to start[r] + length[r]."""

    start: Array  # int32 [rows]
    length: Array  # int32 [rows]
    columns: Array  # int32 [entries], ascending within a row, except in a sequence
    values: Array  # float32 [entries]

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Self:
        """Copies a SciPy matrix to the device."""
        matrix = matrix if matrix.has_sorted_indices else matrix.sorted_indices()
        return cls.of_entries(np.diff(matrix.indptr), matrix.indices[: matrix.nnz], matrix.data[: matrix.nnz])

    @classmethod
    def of_entries(cls, length: np.ndarray, columns: np.ndarray, values: np.ndarray) -> Self:
        """Copies rows that lie end to end to the device.

        Spare entries, which belong to no row, round their number up to a power of two. So a model's programs compile
        once for the rows with and without the validation set.
        """
        count, length = len(columns), length.astype(np.int32)
        all_columns, all_values = (np.zeros(1 << count.bit_length(), kind) for kind in (np.int32, np.float32))
        all_columns[:count], all_values[:count] = columns, values
        return cls(*jax.device_put((np.cumsum(length, dtype=np.int32) - length, length, all_columns, all_values)))

    def matrix(self, width: int) -> sparse.csr_array:
        """The inverse of `of`."""
        start, length, columns, values = jax.device_get(self)
        return sparse.csr_array(
            (values[: length.sum()], columns[: length.sum()], np.append(start, length.sum())), (len(start), width)
        )

    def emptied(self, where: Array) -> "Rows":
        """The same rows, with no entries in those that `where` [rows] marks."""
        return self._replace(length=jnp.where(where, 0, self.length))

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

    def fold[Carry](self, visit: Callable[[Carry, Array, Array, Array], Carry], carry: Carry) -> Carry:
        """Calls `visit(carry, row, entry, real)` on chunks of runs, where a run is a few entries of one row.

        `row` is [runs], and `entry` and `real` are [runs, length]. An entry that is not `real` only fills up its run.
        """
        runs = -(-self.length // _RUN)
        most = _CHUNK if jax.default_backend() == "cpu" else _ACCELERATOR_CHUNK
        size, ends = min(most, _CHUNK_PER_ROW * len(runs)), jnp.cumsum(runs)
        shift, stop = self.start - _RUN * (ends - runs), self.start + self.length

        def chunk(number: Array, carry: Carry) -> Carry:
            first = number * size
            passed = jnp.zeros(size, jnp.int32).at[jnp.maximum(ends[:-1] - first, 0)].add(1, mode="drop")
            row = jnp.cumsum(passed)
            entry = (_RUN * (first + jnp.arange(size)) + _at(shift, row))[:, None] + jnp.arange(_RUN)
            return visit(carry, row, jnp.minimum(entry, len(self.columns) - 1), entry < _at(stop, row)[:, None])

        return jax.lax.fori_loop(0, -(-ends[-1] // size), chunk, carry)

    def add_to(
        self, dense: Array, place: Array | None = None, to: Array | None = None, scale: Array | None = None
    ) -> Array:
        """Adds the rows to `dense` [height, width]. Columns past the width are dropped.

        If given, column c goes to `place[c]`, and row r goes to row `to[r]` and is multiplied by `scale[r]`.
        """
        width = dense.shape[1]

        def visit(flat: Array, row: Array, entry: Array, real: Array) -> Array:
            column, values = _at(self.columns, entry), _at(self.values, entry)
            column = column if place is None else _at(place, column)
            values = values if scale is None else values * _at(scale, row)[:, None]
            cell = width * (row if to is None else _at(to, row))[:, None] + column
            return flat.at[jnp.where(real & (column < width), cell, flat.size)].add(values, mode="drop")

        return self.fold(visit, dense.ravel()).reshape(dense.shape)

    def add_product_to(self, other: "Rows", dense: Array, scale: Array, place: Array | None = None) -> Array:
        """Like `add_to`, for the product with the matrix `other`. Not differentiable."""

        def visit(dense: Array, row: Array, entry: Array, real: Array) -> Array:
            reached = other.take(jnp.where(real, self.columns[entry], len(other.start)).ravel())
            return reached.add_to(dense, place, row.repeat(_RUN), (self.values[entry] * scale[row, None]).ravel())

        return self.fold(visit, dense)

    def ruled_out(self, scores: Array) -> Array:
        """`scores` [rows, width], with -inf wherever a row stores the column."""

        def visit(scores: Array, row: Array, entry: Array, real: Array) -> Array:
            columns = jnp.where(real, self.columns[entry], scores.shape[1])
            return scores.at[row[:, None], columns].set(-jnp.inf, mode="drop")

        return self.fold(visit, scores)

    def dense(self, width: int, place: Array | None = None) -> Array:
        """The rows as a dense [rows, width] array. Not differentiable."""
        return self.add_to(jnp.zeros((len(self.start), width)), place)

    def padded(self, width: int, fill: int) -> Array:
        """The first columns of each row as int32 [rows, width], with `fill` past its end."""
        steps = jnp.arange(width)
        return jnp.where(steps < self.length[:, None], self.columns[self.start[:, None] + steps], fill)

    def dot(self, table: Array, weigh: Weigh = lambda values: values) -> Array:
        """The product [rows, features] with `table` [columns, features], differentiable with respect to `table`.

        `weigh` maps the values, as `with_values` would, but only those that the product visits.
        """
        return _dot(weigh, self, table)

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


def _at(array: Array, index: Array) -> Array:
    """Indexing without the checks for negative and large indices, which double its cost."""
    return array.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def _dot(weigh: Weigh, rows: Rows, table: Array) -> Array:
    def visit(total: Array, row: Array, entry: Array, real: Array) -> Array:
        columns, values = rows.columns[entry], jnp.where(real, weigh(rows.values[entry]), 0)
        # Spelt out, the sum fuses with the look-ups, so a run is written once instead of once for each entry.
        return total.at[row].add(sum(values[:, n, None] * table[columns[:, n]] for n in range(_RUN)))

    return rows.fold(visit, jnp.zeros((len(rows.start), table.shape[1]), table.dtype))


def _dot_backward(weigh: Weigh, saved: tuple[Rows, Array], cotangent: Array) -> tuple[None, Array]:
    """A loop of unknown length has no automatic derivative, so the transposed product is spelt out."""
    rows, table = saved

    def visit(total: Array, row: Array, entry: Array, real: Array) -> Array:
        columns = jnp.where(real, rows.columns[entry], len(table))
        return total.at[columns].add(weigh(rows.values[entry])[:, :, None] * cotangent[row, None], mode="drop")

    return None, rows.fold(visit, jnp.zeros_like(table))


_dot.defvjp(lambda weigh, rows, table: (_dot(weigh, rows, table), (rows, table)), _dot_backward)
