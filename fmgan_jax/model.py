"""FMGAN as a Model: how the two networks learn, and how users are scored."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax.training.train_state import TrainState
from jax import Array

from common.training.model import Batch, Model, Params, Query, Shape, States, Tables, Update
from common.training.optimiser import adamw
from fmgan_jax import inputs, losses
from fmgan_jax.networks import Discriminator, Generator
from fmgan_jax.settings import Settings, schedule, sized

__all__ = ["Settings", "build"]

_DROPOUT, _NOISE = range(2)  # streams of the examples' keys


class Generated(NamedTuple):
    """One pass of the generator, which both updates use."""

    condition: Array  # [batch, items]
    real: Array  # [batch, items]
    fake: Array  # [batch, items]
    reconstruction_loss: Array  # [batch]


def build(settings: Settings, shape: Shape) -> Model:
    fmgan = _FMGAN(sized(settings, shape), shape)
    updates: tuple[Update, ...] = (Update("generator", ("generator",), fmgan.generator_loss),)
    if settings.adversarial_weight:
        updates = (Update("discriminator", ("discriminator",), fmgan.discriminator_loss), *updates)
    plan = schedule(settings, shape)
    return Model(
        score=fmgan.score,
        init=fmgan.init,
        updates=updates,
        generate=fmgan.generate,
        generators=("generator",),
        begin_epoch=lambda params, tables, key: {"marks": inputs.withhold(settings, tables["history"], key)},
        freeze=fmgan.freeze,
        epochs=plan.epochs,
        batch_size=plan.batch_size,
        patience=plan.patience,
        averaging=settings.averaging,
        size_settings="model.hidden and model.discriminator_hidden",
        serves_new_users=settings.user_embedding == "history",
    )


class _FMGAN:
    """The Model's functions, which share the settings and the networks' definitions."""

    def __init__(self, settings: Settings, shape: Shape) -> None:
        self.settings, self.shape = settings, shape
        self.generator = Generator(settings, shape.users, shape.items)
        self.scorer = Generator(replace(settings, dtype="float32"), shape.users, shape.items)
        self.discriminator = Discriminator(settings)
        plan = schedule(settings, shape)
        self.optimiser = adamw(plan.learning_rate, plan.weight_decay)  # with no decay, the paper's Adam

    def init(self, key: Array, tables: Tables) -> States:
        generator_key, discriminator_key = jax.random.split(key)
        row = jnp.zeros((1, self.shape.items))
        networks = {"generator": self.generator.init(generator_key, jnp.zeros(1, jnp.int32), row, row)}
        if self.settings.adversarial_weight:
            networks["discriminator"] = self.discriminator.init(discriminator_key, row, row)
        return {name: TrainState.create(apply_fn=None, params=own, tx=self.optimiser) for name, own in networks.items()}

    def generate(self, params: Params, tables: Tables, batch: Batch) -> Generated:
        settings, items = self.settings, self.shape.items
        marks = tables["history"].with_values(tables["marks"]).take(batch.index).dense(items)
        history, real = inputs.example(settings, marks)
        condition = batch.uniform(_NOISE, items) if settings.condition == "noise" else history
        mask: Array | float = 1.0
        if settings.dropout:
            mask = (batch.uniform(_DROPOUT, settings.hidden) >= settings.dropout) / (1 - settings.dropout)
        logits: Any = self.generator.apply(params["generator"], batch.index, history, condition, mask)
        if settings.objective == "paper":
            fake = jax.nn.softmax(logits)
            return Generated(condition, real, fake, losses.squared_error(fake, real))
        # The offset tells the generator how many items are hidden, which leaves it to learn only which ones.
        logits += jnp.log(jnp.maximum(real.sum(axis=1, keepdims=True), 1) / items)
        fake = jnp.where(marks > 0, 0, jax.nn.sigmoid(logits))
        return Generated(condition, real, fake, losses.logistic_loss(logits, real, marks > 0))

    def discriminator_loss(self, params: Params, generated: Generated, tables: Tables, batch: Batch) -> Array:
        return losses.discriminator_loss(*self._judge(params, generated.condition, generated.real, generated.fake))

    def generator_loss(self, params: Params, generated: Generated, tables: Tables, batch: Batch) -> Array:
        """Equation 13."""
        loss = self.settings.reconstruction_weight * generated.reconstruction_loss
        if self.settings.adversarial_weight:
            (on_fake,) = self._judge(params, generated.condition, generated.fake)
            loss += self.settings.adversarial_weight * losses.adversarial_loss(on_fake)
        return loss

    def _judge(self, params: Params, condition: Array, *candidates: Array) -> Any:
        return self.discriminator.apply(params["discriminator"], condition, *candidates)

    def freeze(self, params: Params, tables: Tables) -> Any:
        return params["generator"], self.scorer.apply(params["generator"], method="fold")

    def score(self, weights: Any, query: Query) -> Any:
        variables, folded = weights
        history = inputs.SparseHistory(self.settings, query.history)
        condition: Any = history
        if self.settings.condition == "noise":  # fixed for each user, so that lists can be repeated
            keys = jax.vmap(jax.random.key)(query.user)
            condition = jax.vmap(lambda key: jax.random.uniform(key, (self.shape.items,)))(keys)
        return self.scorer.apply(variables, folded, query.user, history, condition, method="from_folded")
