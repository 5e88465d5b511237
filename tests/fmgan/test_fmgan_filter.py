"""The filter against the convolution that it stands for."""

import jax
import numpy as np
import optax
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import circulant

from fmgan_jax.filter import FourierFilter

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
