"""The learnable filter: a circular convolution, applied as a product in the frequency domain."""

import jax
import jax.numpy as jnp
from flax import linen as nn
from jax import Array

# At full scale, the filter's gain would grow to undo the weight decay of the layer after it.
_OFFSET_SCALE = 0.2


class FourierFilter(nn.Module):
    """IFFT(K * FFT(signal)) along the last axis (equations 5 to 7).

    K is stored as real and imaginary parts, because optax does not conjugate complex gradients.

    Attributes:
        length: The length of the transform. A shorter signal is padded with zeros, and the result is cut to match.
        random_start: Whether K is the parameter itself and starts as noise of unit gain. If not, the parameter is an
            offset from K = 1, so that weight decay pulls towards a filter that changes nothing.
    """

    length: int
    random_start: bool = False

    def setup(self) -> None:
        start = nn.initializers.normal(0.5**0.5) if self.random_start else nn.initializers.zeros
        self.kernel = self.param("kernel", start, (self.length // 2 + 1, 2))

    def __call__(self, signal: Array) -> Array:
        return self._convolve(signal, self.response())

    def transposed(self, weights: Array) -> Array:
        """The weights that give on a raw signal what `weights` give on the filtered one."""
        return self._convolve(weights, self.response().conj())

    def response(self) -> Array:
        """K, as complex64 [frequencies]."""
        # The spectrum of a real signal is real at frequency 0 and at the Nyquist frequency. A CPU's inverse transform
        # ignores imaginary parts there, but cuFFT's result would be undefined.
        is_complex = 2 * jnp.arange(len(self.kernel)) % self.length != 0
        kernel = jax.lax.complex(self.kernel[:, 0], self.kernel[:, 1] * is_complex)
        return kernel if self.random_start else 1 + _OFFSET_SCALE * kernel

    def _convolve(self, signal: Array, response: Array) -> Array:
        return jnp.fft.irfft(jnp.fft.rfft(signal, self.length) * response, self.length)[..., : signal.shape[-1]]


class CausalFilter(nn.Module):
    """The same product along time, with a K for each channel, such that no output depends on a later input.

    A free spectrum would see the future, even with padding. So the parameter is K's impulse response, and both it and
    the signal are padded to twice their length, which keeps the circular convolution from wrapping round.
    """

    @nn.compact
    def __call__(self, signal: Array) -> Array:
        """[batch, time, channels] -> the same."""
        _, length, channels = signal.shape
        response = jnp.fft.rfft(self.param("kernel", _decays, (channels, length)), 2 * length)
        spectrum = jnp.fft.rfft(signal.swapaxes(1, 2), 2 * length)
        return jnp.fft.irfft(spectrum * response, 2 * length)[..., :length].swapaxes(1, 2)


def _decays(key: Array, shape: tuple[int, int]) -> Array:
    """Exponential decays of unit norm, whose time constants run over the channels from half a step to the window."""
    channels, length = shape
    kernel = jnp.exp(-jnp.arange(length) / jnp.geomspace(0.5, length, channels)[:, None])
    return kernel / jnp.linalg.norm(kernel, axis=1, keepdims=True)
