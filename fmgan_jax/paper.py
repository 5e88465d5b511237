"""FMGAN as its paper gives it (Liu and Luo, 2023). docs/fmgan.md lists the choices that the paper leaves open."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import linen as nn
from jax import Array

from common.data.dataset import Shape
from common.model import records
from common.model.hiding import hide
from common.model.optimiser import train_states
from common.model.records import Batch, ItemVectors, Learning, Model, Params, Query, SharedPass, States, Tables, Update
from fmgan_jax.discriminator import Discriminator
from fmgan_jax.filter import FourierFilter
from fmgan_jax.settings import Settings, schedule

# The values at which the settings add nothing to the paper.
SETTINGS: dict[str, Any] = {
    "objective": "paper",
    "user_embedding": "id",
    "filter_span": "joint",
    "filter_start": "random",
}
SETTINGS |= {"rating_weight": 0.0, "decay": 0.0, "dropout": 0.0}
EPOCHS = 150  # at most; the paper gives no count
SAMPLED_SHARE = 0.8  # of the history, under the "negative sampling" condition
NOISE = 1  # the stream of the examples' keys that gives the "noise" condition

_EMBEDDING = nn.initializers.normal(0.1)


class Generator(nn.Module):
    """Equations 5 to 8, up to the softmax."""

    settings: Settings
    users: int
    items: int

    def setup(self) -> None:
        settings = self.settings
        self.user_vectors = nn.Embed(self.users, settings.embedding_size, embedding_init=_EMBEDDING)
        self.item_vectors = nn.Embed(self.items, settings.embedding_size, embedding_init=_EMBEDDING)
        self.filter = FourierFilter(2 * self.items, random_start=True)
        self.layers = [nn.Dense(settings.hidden, dtype=settings.dtype) for _ in range(settings.depth - 1)]
        self.output = nn.Dense(self.items, dtype=settings.dtype, kernel_init=nn.initializers.normal(0.02))

    def __call__(self, user: Array, condition: Array, order: Array) -> Array:
        """Users [batch] and their condition [batch, items] -> logits [batch, items]."""
        return self.output(self.hidden(user, condition, order)).astype(jnp.float32)

    def hidden(self, user: Array, condition: Array, order: Array) -> Array:
        hidden = self.preference(user, condition, order)[1]
        for layer in self.layers:
            hidden = nn.relu(layer(hidden))
        return hidden

    def preference(self, user: Array, condition: Array, order: Array) -> tuple[Array, Array]:
        """The preference vector [V u; c], before and after the filter, which runs along the items in this `order`."""
        preference = jnp.hstack([self.user_vectors(user) @ self.item_vectors(order).T, condition[:, order]])
        return preference, self.filter(preference) if self.settings.filter else preference


class Generated(NamedTuple):
    condition: Array  # [batch, items]
    real: Array  # [batch, items]
    fake: Array  # [batch, items]
    reconstruction_loss: Array  # [batch]


def rebuilt(condition: Array, real: Array, logits: Array) -> Generated:
    fake = jax.nn.softmax(logits)  # equation 8
    return Generated(condition, real, fake, jnp.mean((fake - real) ** 2, axis=1))  # equation 11


def updates(settings: Settings) -> tuple[Update, ...]:
    """The game. The discriminator gives logits, so -log D is softplus(-logit) and -log(1 - D) is softplus(logit)."""
    discriminator: Any = Discriminator(settings.discriminator_hidden, settings.dtype)

    def discriminator_loss(params: Params, generated: Generated, tables: Tables, batch: Batch) -> Array:
        condition, real, fake, _ = generated
        on_real, on_fake = discriminator.apply(params["discriminator"], condition, real, fake)
        return jax.nn.softplus(-on_real) + jax.nn.softplus(on_fake)  # equation 10

    def generator_loss(params: Params, generated: Generated, tables: Tables, batch: Batch) -> Array:
        loss = settings.reconstruction_weight * generated.reconstruction_loss
        if settings.adversarial_weight:
            (on_fake,) = discriminator.apply(params["discriminator"], generated.condition, generated.fake)
            loss -= settings.adversarial_weight * jax.nn.softplus(on_fake)  # equation 12
        return loss  # equation 13

    both = records.game(discriminator_loss, generator_loss)
    return both if settings.adversarial_weight else both[1:]


def players(
    settings: Settings, generator: Any, key: Array, row: Array, optimiser: optax.GradientTransformation
) -> States:
    """The generator's variables and a new discriminator for rows like `row`, each with its optimiser's state."""
    if not settings.adversarial_weight:
        return train_states(optimiser, generator=generator)
    discriminator = Discriminator(settings.discriminator_hidden, settings.dtype).init(key, row, row)
    return train_states(optimiser, generator=generator, discriminator=discriminator)


def unsampled_share(settings: Settings) -> float:
    return 1 - SAMPLED_SHARE if settings.condition == "negative_sampling" else 0.0


def fixed_noise(user: Array, items: int) -> Array:
    """The "noise" condition for scoring. It is one draw for each user, so that lists can be repeated."""
    return jax.vmap(lambda seed: jax.random.uniform(jax.random.key(seed), (items,)))(user)


def build(settings: Settings, shape: Shape) -> Model:
    generator: Any = Generator(settings, shape.users, shape.items)
    exact = generator.clone(settings=replace(settings, dtype="float32"))

    def init(key: Array, tables: Tables) -> States:
        (first, second), row = jax.random.split(key), jnp.zeros((1, shape.items))
        variables = generator.init(first, jnp.zeros(1, jnp.int32), row, tables["id_order"])
        return players(settings, variables, second, row, optax.adam(settings.learning_rate))

    def begin_epoch(params: Params, tables: Tables, key: Array) -> Tables:
        return {"sampled": hide(tables["history"].binary(), unsampled_share(settings), key)}

    def generate(params: Params, tables: Tables, batch: Batch) -> Generated:
        sampled = tables["sampled"].take(batch.index).dense(shape.items)
        condition = batch.uniform(NOISE, shape.items) if settings.condition == "noise" else jnp.maximum(sampled, 0)
        logits = generator.apply(params["generator"], batch.index, condition, tables["id_order"])
        return rebuilt(condition, jnp.abs(sampled), logits)

    def query_vectors(frozen: tuple[Params, Array], query: Query) -> Array:
        is_noise = settings.condition == "noise"
        condition = fixed_noise(query.user, shape.items) if is_noise else query.history.binary().dense(shape.items)
        return exact.apply(frozen[0], query.user, condition, frozen[1], method="hidden")

    def item_vectors(frozen: tuple[Params, Array]) -> ItemVectors:
        output = frozen[0]["params"]["output"]
        return ItemVectors(output["kernel"].T, output["bias"])

    shared, vectors = SharedPass(("generator",), generate), records.Vectors(query_vectors, item_vectors)
    return Model(
        Learning(lambda data: {"id_order": data.id_order}, init, updates(settings), shared, begin_epoch),
        records.by_vectors(lambda params, tables: (params["generator"], tables["id_order"]), vectors),
        schedule(settings, shape, EPOCHS),
    )
