import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from common.model.rows import Rows

HEIGHT, WIDTH = 6, 1500  # enough entries for several chunks


@st.composite
def batches(draw):
    """A dense batch and the same as Rows. Rows may be empty, full, repeated or past the end."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    density = np.array(draw(st.lists(st.sampled_from([0, 0.002, 0.3, 0.6]), min_size=HEIGHT, max_size=HEIGHT)))
    density[0] = draw(st.sampled_from([0, 1]))
    dense = ((rng.random((HEIGHT, WIDTH)) < density[:, None]) * rng.uniform(1, 2, (HEIGHT, WIDTH))).astype(np.float32)
    rows = jax.device_get(Rows.of(sparse.csr_array(dense)))
    room = (0, 2**14 - len(rows.columns))  # one shape, so one compilation
    rows = rows._replace(columns=np.pad(rows.columns, room), values=np.pad(rows.values, room))
    index = np.array(draw(st.lists(st.integers(0, HEIGHT), min_size=5, max_size=5)))
    return np.vstack([dense, np.zeros(WIDTH)])[index], jax.device_put(rows).take(index)


@jax.jit
def linear_algebra(rows, table, weights):
    return rows.dense(WIDTH), rows.dot(table), jax.grad(lambda table: jnp.sum(rows.dot(table) * weights))(table)


@jax.jit
def draws(rows, uniform):
    present, absent = rows.sample(uniform), rows.sample_absent(uniform, WIDTH)
    return present, absent, rows.contains(jnp.hstack([present, absent]))


@given(batches())
def test_products_match_the_dense_ones(batch):
    dense, rows = batch
    table, weights = np.random.default_rng(0).random((WIDTH, 3)), np.random.default_rng(1).random((5, 3))
    for got, expected in zip(
        linear_algebra(rows, table, weights), (dense, dense @ table, dense.T @ weights), strict=True
    ):
        np.testing.assert_allclose(got, expected, rtol=1e-4)


@given(batches())
def test_an_even_grid_draws_every_present_and_every_absent_column(batch):
    dense, rows = batch
    grid = np.tile((np.arange(2 * WIDTH) + 0.5) / (2 * WIDTH), (5, 1))
    present, absent, contained = map(np.asarray, draws(rows, grid))
    for row, ours, others in zip(dense, present, absent, strict=True):
        assert not row.any() or set(ours) == set(np.flatnonzero(row))
        assert row.all() or set(others) == set(np.flatnonzero(row == 0))
    np.testing.assert_array_equal(contained, np.take_along_axis(dense, np.hstack([present, absent]), 1) > 0)


@pytest.mark.parametrize("height", [1, 3])
def test_a_matrix_with_no_entries(height):
    assert not Rows.of(sparse.csr_array((height, 4), dtype=np.float32)).dense(4).any()
