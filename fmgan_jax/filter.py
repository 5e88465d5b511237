"""The learnable filter: a circular convolution, applied as a product in the frequency domain."""

import jax
import jax.numpy as jnp
from flax import linen as nn
from jax import Array


class FourierFilter(nn.Module):
    """IFFT(K * FFT(signal)) along the last axis (equations 5 to 7).

    The parameter is K - 1, so that weight decay pulls towards a filter that changes nothing. It is stored as real and
    imaginary parts because optax does not conjugate complex gradients.

    Attributes:
        length: The length of the transform. A shorter signal is padded with zeros, and the result is cut to match.
        random_start: Whether K starts as noise of unit gain instead of 1.
    """

    length: int
    random_start: bool = False

    def setup(self) -> None:
        def noise(key: Array, shape: tuple[int, int]) -> Array:
            return jax.random.normal(key, shape) * 0.5**0.5 - jnp.array([1.0, 0.0])

        start = noise if self.random_start else nn.initializers.zeros
        self.offset = self.param("offset", start, (self.length // 2 + 1, 2))

    def __call__(self, signal: Array) -> Array:
        return self._convolve(signal, self._response())

    def transposed(self, weights: Array) -> Array:
        """The weights that give on a raw signal what `weights` give on the filtered one."""
        return self._convolve(weights, self._response().conj())

    def _response(self) -> Array:
        return jax.lax.complex(1 + self.offset[:, 0], self.offset[:, 1])

    def _convolve(self, signal: Array, response: Array) -> Array:
        return jnp.fft.irfft(jnp.fft.rfft(signal, self.length) * response, self.length)[..., : signal.shape[-1]]
