"""FMGAN's two networks. Parameters are float32; `dtype` is the precision of the large matrix products."""

import jax.numpy as jnp
from flax import linen as nn
from jax import Array
from scipy.fft import next_fast_len

from fmgan_jax.filter import FourierFilter
from fmgan_jax.inputs import SparseHistory
from fmgan_jax.settings import Settings

_TASTE_GAIN = 4.0


def _product(left: Array, right: Array, dtype: str) -> Array:
    return jnp.matmul(left.astype(dtype), right.astype(dtype), preferred_element_type=jnp.float32)


def _joined_kernel(module: nn.Module, name: str, items: int, width: int) -> Array:
    """Half of the kernel of a layer that reads two joined vectors. Kept apart, the halves need no slicing."""
    return module.param(name, nn.initializers.normal((2 * items) ** -0.5), (items, width))


class InputLayer(nn.Module):
    """filter([V u; c]) W1: the item embeddings, the concatenation, the filter and the first dense layer."""

    settings: Settings
    items: int

    def setup(self) -> None:
        settings, items = self.settings, self.items
        self.item_vectors = self.param("item_vectors", nn.initializers.normal(0.1), (items, settings.embedding_size))
        self.taste_kernel = _joined_kernel(self, "taste_kernel", items, settings.hidden)
        self.condition_kernel = _joined_kernel(self, "condition_kernel", items, settings.hidden)
        self.span = settings.filter_span if settings.filter else None
        random_start = settings.filter_start == "random"
        if self.span == "joint":
            self.joint_filter = FourierFilter(2 * items, random_start)
        elif self.span == "halves":
            self.taste_filter = FourierFilter(next_fast_len(items, real=True), random_start)
            self.condition_filter = FourierFilter(next_fast_len(items, real=True), random_start)

    def __call__(self, user_vectors: Array, condition: Array) -> Array:
        """[batch, embedding_size] and [batch, items] -> [batch, width]."""
        if self.span == "joint":
            taste, condition = self.filtered(user_vectors @ self.item_vectors.T, condition)
            from_taste = _product(taste, self.taste_kernel, self.settings.dtype)
        else:
            # V u has low rank, so it is cheaper to push V's few columns through the layer than the batch.
            basis, condition = self.filtered(self.item_vectors.T, condition)
            from_taste = user_vectors @ (basis @ self.taste_kernel)
        return from_taste + _product(condition, self.condition_kernel, self.settings.dtype)

    def filtered(self, taste: Array, condition: Array) -> list[Array]:
        """The two halves [rows, items] of the preference vector after the filter."""
        if self.span == "joint":
            return jnp.hsplit(self.joint_filter(jnp.hstack([taste, condition])), 2)
        return [self.taste_filter(taste), self.condition_filter(condition)] if self.span else [taste, condition]

    def fold(self) -> tuple[Array, Array]:
        """Matrices A [embedding_size, width] and B [items, width] such that the layer, being linear, is u A + c B."""
        taste, condition = self.taste_kernel.T, self.condition_kernel.T
        if self.span == "joint":
            kernel = jnp.concatenate([taste, condition], axis=1)
            taste, condition = jnp.split(self.joint_filter.transposed(kernel), 2, axis=1)
        elif self.span == "halves":
            taste, condition = self.taste_filter.transposed(taste), self.condition_filter.transposed(condition)
        return (taste @ self.item_vectors).T, condition.T


class OutputLayers(nn.Module):
    """The rest of equation 8, up to the logits: `depth` dense layers, counting the one in the InputLayer."""

    settings: Settings
    items: int

    @nn.compact
    def __call__(self, hidden: Array, dropout_mask: Array | float = 1.0) -> Array:
        """[batch, width] -> logits [batch, items]."""
        width = hidden.shape[1]
        hidden = nn.relu(hidden + self.param("first_bias", nn.initializers.zeros, (width,)))
        for _ in range(self.settings.depth - 2):
            hidden = nn.relu(nn.Dense(width, dtype=self.settings.dtype)(hidden))
        kernel = self.param("kernel", nn.initializers.normal(0.02), (width, self.items))
        bias = self.param("bias", nn.initializers.zeros, (self.items,))
        return _product(hidden * dropout_mask, kernel, self.settings.dtype) + bias


class Generator(nn.Module):
    """Equations 5 to 8, up to the logits."""

    settings: Settings
    users: int
    items: int

    def setup(self) -> None:
        settings = self.settings
        self.input_layer = InputLayer(settings, self.items)
        self.output_layers = OutputLayers(settings, self.items)
        if settings.user_embedding == "id":
            start = nn.initializers.normal(0.1)
            self.user_vectors = self.param("user_vectors", start, (self.users, settings.embedding_size))

    def __call__(self, user: Array, history: Array, condition: Array, dropout_mask: Array | float = 1.0) -> Array:
        """Users [batch] with their history and condition [batch, items] -> logits [batch, items]."""
        return self.output_layers(self.input_layer(self.embed(user, history), condition), dropout_mask)

    def fold(self) -> tuple[Array, Array]:
        return self.input_layer.fold()

    def from_folded(
        self, folded: tuple[Array, Array], user: Array, history: SparseHistory, condition: SparseHistory | Array
    ) -> Array:
        """The same logits from the result of `fold`: no transform, and only the rows of the items that users hold."""
        return self.output_layers(self.embed(user, history) @ folded[0] + condition.dot(folded[1]))

    def embed(self, user: Array, history: SparseHistory | Array) -> Array:
        if self.settings.user_embedding == "id":
            return jnp.take(self.user_vectors, user, axis=0, fill_value=0)
        # The first layer sums V u over all items, so without the factor this path would drown the condition's.
        return history.dot(self.input_layer.item_vectors) * (_TASTE_GAIN / self.items)


class Discriminator(nn.Module):
    """Equation 9, up to the logit: one ReLU layer on [condition; candidate]."""

    settings: Settings

    @nn.compact
    def __call__(self, condition: Array, *candidates: Array) -> list[Array]:
        """Logits [batch] for each candidate [batch, items]. They share one product with the condition."""
        items, width = condition.shape[1], self.settings.discriminator_hidden
        condition_kernel = _joined_kernel(self, "condition_kernel", items, width)
        candidate_kernel = _joined_kernel(self, "candidate_kernel", items, width)
        bias = self.param("bias", nn.initializers.zeros, (width,))
        shared, output = _product(condition, condition_kernel, self.settings.dtype) + bias, nn.Dense(1, name="output")
        return [
            output(nn.relu(shared + _product(one, candidate_kernel, self.settings.dtype)))[:, 0] for one in candidates
        ]
