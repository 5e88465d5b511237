"""CFGAN (Chae, Kang, Kim and Lee, CIKM 2018): a conditional GAN on whole rows of the interaction matrix."""

from dataclasses import dataclass
from typing import Any

import jax
from jax import Array
from scipy import sparse

from common.baselines import row_game
from common.baselines.catalogue import with_tail
from common.baselines.networks import adam, dense, layers
from common.baselines.row_game import Generated
from common.data.rows import Rows
from common.settings import setting
from common.training.model import Batch, Model, Params, Query, Shape, States, Tables, game


@dataclass(frozen=True)
class Settings(row_game.Settings):
    # Sampled zeros are pulled towards 0 ("zr"), are shown to the discriminator ("pm"), or both ("zp").
    scheme: str = setting("zr", choices=("zr", "pm", "zp"))
    # An example is a user's row of the matrix or an item's column. Only "user" can serve new users.
    mode: str = setting("user", choices=("user", "item"))
    # The width of the discriminator's hidden layer.
    discriminator_hidden: int = setting(32, at_least=1)


def build(settings: Settings, shape: Shape) -> Model:
    head, by_user = min(shape.items, settings.max_items), settings.mode == "user"
    count, width = (shape.users, head) if by_user else (head, shape.users)
    zr_share = 0.0 if settings.scheme == "pm" else settings.zero_share
    pm_share = 0.0 if settings.scheme == "zr" else settings.zero_share
    # Zeros that reach the discriminator blur its signal, which then needs more help and more time.
    zr_weight, epochs = (row_game.ZR_WEIGHT, 50) if settings.scheme == "zr" else (0.05, 120)
    zr_weight = settings.zr_weight or zr_weight
    l2, discriminator_l2 = row_game.penalties(settings, shape)

    def prepare(positives: sparse.csr_array, trust: sparse.csr_array, seed: int) -> Tables:
        return {"examples": Rows.of(positives[:, :head] if by_user else positives[:, :head].T.tocsr())}

    def init(key: Array, tables: Tables) -> States:
        first, second = jax.random.split(key)
        wide, narrow = settings.hidden, settings.discriminator_hidden
        generator = layers(first, row_game.GAIN, hidden=(width, wide), output=(wide, width))
        discriminator = layers(second, condition=(width, narrow), row=(width, narrow), output=(narrow, 1))
        return {
            "generator": adam(generator, settings.learning_rate),
            "discriminator": adam(discriminator, settings.discriminator_rate),
        }

    def generate(params: Params, tables: Tables, batch: Batch) -> Generated:
        own, rows = params["generator"], tables["examples"].take(batch.index)
        return row_game.masked(dense(own["output"], _encode(own, rows)), rows.dense(width), batch, zr_share, pm_share)

    def discriminator_loss(params: Params, generated: Generated, tables: Tables, batch: Batch) -> Array:
        own, (real, fake, _) = params["discriminator"], generated
        loss = row_game.discriminator_loss(_judge(own, real, real), _judge(own, real, fake))
        return loss + discriminator_l2 * row_game.penalty(own)

    def generator_loss(params: Params, generated: Generated, tables: Tables, batch: Batch) -> Array:
        on_fake = _judge(params["discriminator"], generated.real, generated.fake)
        return row_game.generator_loss(on_fake, generated, zr_weight) + l2 * row_game.penalty(params["generator"])

    def freeze(params: Params, tables: Tables) -> Any:
        own = params["generator"]
        return own if by_user else (own["output"], _encode(own, tables["examples"]))

    def score(weights: Any, query: Query) -> Array:
        if by_user:
            return with_tail(
                dense(weights["output"], _encode(weights, query.history.binary().left_of(head))), shape.items
            )
        output, items = weights  # a user's bias would move all their scores alike
        return with_tail(output["weights"].T[query.user] @ items.T, shape.items)

    return Model(
        score=score,
        prepare=prepare,
        init=init,
        updates=game(discriminator_loss, generator_loss),
        generate=generate,
        generators=("generator",),
        examples=lambda tables: count,
        freeze=freeze,
        epochs=epochs,
        batch_size=min(-(-count // 12), 256),
        averaging=0.9,
        size_settings="model.hidden or model.max_items",
        serves_new_users=by_user,
    )


def _encode(generator: Params, rows: Rows) -> Array:
    return jax.nn.tanh(rows.dot(generator["hidden"]["weights"]) + generator["hidden"]["bias"])


def _judge(discriminator: Params, condition: Array, row: Array) -> Array:
    hidden = jax.nn.tanh(dense(discriminator["condition"], condition) + dense(discriminator["row"], row))
    return dense(discriminator["output"], hidden)[:, 0]
