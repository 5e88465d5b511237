"""The filter against the convolution that it stands for."""

import jax
import numpy as np
import optax
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import circulant

from fmgan_jax.filter import CausalFilter, FourierFilter

# (signal length, transform length): even, odd and padded.
lengths = st.sampled_from([(8, 8), (7, 7), (7, 10)])


@given(lengths, st.integers(0, 1000))
def test_filter_and_its_transpose_are_products_with_a_circulant_matrix(lengths, seed):
    size, length = lengths
    rng = np.random.default_rng(seed)
    taps, signal = rng.normal(size=length), rng.normal(size=(3, size))
    response = np.fft.rfft(taps)
    variables = {"params": {"kernel": np.stack([response.real, response.imag], axis=1)}}
    matrix = circulant(taps)[:size, :size]
    module = FourierFilter(length, random_start=True)
    np.testing.assert_allclose(module.apply(variables, signal), signal @ matrix.T, atol=1e-4)
    np.testing.assert_allclose(module.apply(variables, signal, method="transposed"), signal @ matrix, atol=1e-4)


def test_filter_starts_as_the_identity_and_can_learn_a_shift():
    """A shift is a pure change of phase, so it needs the imaginary part's gradient to have the right sign."""
    signal = np.random.default_rng(0).normal(size=(16, 9)).astype(np.float32)
    module, adam = FourierFilter(9), optax.adam(0.2)
    variables = module.init(jax.random.key(0), signal)
    np.testing.assert_allclose(module.apply(variables, signal), signal, atol=1e-5)

    def error(variables):
        return ((module.apply(variables, signal) - np.roll(signal, 1, axis=1)) ** 2).mean()

    def descend(_, carry):
        change, state = adam.update(jax.grad(error)(carry[0]), carry[1])
        return optax.apply_updates(carry[0], change), state

    assert error(jax.lax.fori_loop(0, 300, descend, (variables, adam.init(variables)))[0]) < 1e-4


@pytest.mark.parametrize(("length", "real"), [(8, [0, 4]), (7, [0])])
def test_the_response_is_real_where_cufft_needs_that(length, real):
    module = FourierFilter(length, random_start=True)
    response = module.apply(module.init(jax.random.key(0), np.ones(length)), method="response")
    assert np.flatnonzero(response.imag == 0).tolist() == real


@given(st.integers(0, 1000))
def test_the_filter_along_time_is_a_causal_convolution(seed):
    rng = np.random.default_rng(seed)
    kernel, signal = rng.normal(size=(3, 5)), rng.normal(size=(2, 5, 3))
    expected = [[np.convolve(row[:, channel], kernel[channel])[:5] for channel in range(3)] for row in signal]
    np.testing.assert_allclose(
        CausalFilter().apply({"params": {"kernel": kernel}}, signal).swapaxes(1, 2), expected, atol=1e-5
    )
