"""CFGAN (Chae, Kang, Kim and Lee, CIKM 2018): a conditional GAN on whole rows of the interaction matrix."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from common.baselines import row_game
from common.baselines.capping import capped, with_tail
from common.baselines.layers import GLOROT, SparseDense
from common.baselines.row_game import Generated
from common.data.dataset import Shape, TrainingData
from common.model.records import (
    Batch,
    Learning,
    Model,
    Params,
    Query,
    Scoring,
    SharedPass,
    States,
    Tables,
    game,
)
from common.model.rows import Rows
from common.settings import filled, setting

# Zeros that reach the discriminator blur its signal, which then needs more help and more time.
_MASKED_ZR_WEIGHT, _MASKED_EPOCHS = 0.05, 120


@dataclass(frozen=True)
class Settings(row_game.Settings):
    # Sampled zeros are pulled towards 0 ("zr"), are shown to the discriminator ("pm"), or both ("zp").
    scheme: str = setting("zr", choices=("zr", "pm", "zp"))
    # An example is a user's row of the matrix or an item's column. Only "user" can serve new users.
    mode: str = setting("user", choices=("user", "item"))
    # The width of the discriminator's hidden layer.
    discriminator_hidden: int = setting(32, at_least=1, memory=True)


class Generator(nn.Module):
    hidden_width: int
    width: int

    def setup(self) -> None:
        self.hidden = SparseDense(self.width, self.hidden_width, row_game.SMALL)
        self.output = nn.Dense(self.width, kernel_init=row_game.SMALL)

    def __call__(self, rows: Rows) -> Array:
        """Logits [batch, width]."""
        return self.output(self.encode(rows))

    def encode(self, rows: Rows) -> Array:
        return nn.tanh(self.hidden(rows))


class Discriminator(nn.Module):
    hidden_width: int

    @nn.compact
    def __call__(self, condition: Array, row: Array) -> Array:
        """A logit [batch] for each row."""
        dense = partial(nn.Dense, kernel_init=GLOROT)
        hidden = dense(self.hidden_width, name="condition")(condition) + dense(self.hidden_width, name="row")(row)
        return dense(1, name="output")(nn.tanh(hidden))[:, 0]


def sized(settings: Settings, data: TrainingData) -> Any:
    return row_game.sized(settings if settings.scheme == "zr" else filled(settings, zr_weight=_MASKED_ZR_WEIGHT), data)


def variant(settings: Settings, shape: Shape) -> list[str]:
    return capped(settings.max_items, shape)


def build(settings: Settings, shape: Shape) -> Model:
    head, by_user = min(shape.items, settings.max_items), settings.mode == "user"
    count, width = (shape.users, head) if by_user else (head, shape.users)
    zr_share = 0.0 if settings.scheme == "pm" else settings.zero_share
    pm_share = 0.0 if settings.scheme == "zr" else settings.zero_share
    generator: Any = Generator(settings.hidden, width)
    discriminator: Any = Discriminator(settings.discriminator_hidden)

    def prepare(data: TrainingData) -> Tables:
        return {"examples": Rows.of(data.positives[:, :head] if by_user else data.positives[:, :head].T.tocsr())}

    def init(key: Array, tables: Tables) -> States:
        (first, second), row = jax.random.split(key), jnp.zeros((1, width))
        return row_game.players(
            settings, generator.init(first, tables["examples"]), discriminator.init(second, row, row)
        )

    def generate(params: Params, tables: Tables, batch: Batch) -> Generated:
        rows = tables["examples"].take(batch.index)
        return row_game.masked(generator.apply(params["generator"], rows), rows.dense(width), batch, zr_share, pm_share)

    def discriminator_loss(params: Params, generated: Generated, tables: Tables, batch: Batch) -> Array:
        own, (real, fake, _) = params["discriminator"], generated
        loss = row_game.discriminator_loss(discriminator.apply(own, real, real), discriminator.apply(own, real, fake))
        return loss + settings.discriminator_l2 * row_game.penalty(own)

    def generator_loss(params: Params, generated: Generated, tables: Tables, batch: Batch) -> Array:
        on_fake = discriminator.apply(params["discriminator"], generated.real, generated.fake)
        loss = row_game.generator_loss(on_fake, generated, settings.zr_weight)
        return loss + settings.l2 * row_game.penalty(params["generator"])

    def score_row(variables: Params, query: Query) -> Array:
        return with_tail(generator.apply(variables, query.history.binary().left_of(head)), shape.items)

    def freeze_columns(params: Params, tables: Tables) -> tuple[Array, Array]:
        """Vectors of users and of items. A user's bias would move all their scores alike."""
        items = generator.apply(params["generator"], tables["examples"], method="encode")
        return params["generator"]["params"]["output"]["kernel"].T, items

    def score_columns(vectors: tuple[Array, Array], query: Query) -> Array:
        return with_tail(vectors[0][query.user] @ vectors[1].T, shape.items)

    updates, shared = game(discriminator_loss, generator_loss), SharedPass(("generator",), generate)
    by_rows: Scoring[Any] = Scoring(lambda params, tables: params["generator"], score_row, serves_new_users=True)
    return Model(
        Learning(prepare, init, updates, shared, examples=lambda tables: count),
        by_rows if by_user else Scoring(freeze_columns, score_columns),
        row_game.schedule(count, row_game.EPOCHS if settings.scheme == "zr" else _MASKED_EPOCHS),
    )
