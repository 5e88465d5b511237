"""Our recipe for sets of items: each epoch hides part of each history, and the generator predicts that part."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

from common.data.dataset import Shape
from common.model.hiding import hide
from common.model.records import Batch, Learning, Model, Params, SharedPass, Tables
from fmgan_jax import generator, paper
from fmgan_jax.settings import Settings, schedule

LENGTH_POWER = 0.5  # divided by the root of its length, a history of any length has about unit norm
# Scoring shows the whole history, so the generator must cope with any share. Users' hidden shares spread this far to
# either side of the mean, relative to the nearer of 0 and 1.
_SHARE_SPREAD = 0.6


def hide_some(settings: Settings, params: Params, tables: Tables, key: Array) -> Tables:
    """An epoch's "marks": the histories with shown items valued by their weight, and hidden ones by -1."""
    (user_key, entry_key), history = jax.random.split(key), tables["history"]
    spread = _SHARE_SPREAD * min(settings.hidden_share, 1 - settings.hidden_share)
    share = settings.hidden_share + jax.random.uniform(user_key, history.length.shape, minval=-spread, maxval=spread)
    share += (1 - share) * paper.unsampled_share(settings)
    return {"marks": hide(history.with_values(generator.item_weights(settings, history.values)), share, entry_key)}


def build(settings: Settings, shape: Shape) -> Model:
    def generate(params: Params, tables: Tables, batch: Batch) -> paper.Generated:
        marks = tables["marks"].take(batch.index).dense(shape.items)
        shown, hidden = marks > 0, (marks < 0).astype(jnp.float32)
        length = jnp.maximum(shown.sum(axis=1, keepdims=True, dtype=jnp.float32), 1)
        history = jnp.maximum(marks, 0) * length**-LENGTH_POWER
        condition, logits = generator.forward(settings, shape, params, batch, history)
        # The offset tells the generator how many items are hidden, which leaves it to learn only which ones.
        logits += jnp.log(jnp.maximum(hidden.sum(axis=1, keepdims=True), 1) / shape.items)
        fake = jnp.where(shown, 0, jax.nn.sigmoid(logits))
        return paper.Generated(condition, hidden, fake, logistic_loss(logits, hidden, shown))

    learning = Learning(
        init=partial(generator.init, settings, shape),
        updates=paper.updates(settings),
        generate=SharedPass(("generator",), generate),
        begin_epoch=partial(hide_some, settings),
    )
    return Model(learning, generator.scoring(settings, shape, LENGTH_POWER), schedule(settings, shape))


def logistic_loss(logits: Array, hidden: Array, shown: Array) -> Array:
    """Our stand-in for equation 11: the cross-entropy [batch] of "is this item hidden?" over the items not shown.

    Dividing by the root of the hidden count lies between weighing all ratings alike and weighing all users alike.
    """
    total = jnp.sum(jnp.where(shown, 0, softplus(logits)) - hidden * logits, axis=1)
    return total * jax.lax.rsqrt(jnp.maximum(hidden.sum(axis=1), 1))


@jax.custom_jvp
def softplus(x: Array) -> Array:
    """`jax.nn.softplus` without log1p, which on a CPU takes a tenth of a training step."""
    return jnp.maximum(x, 0) + jnp.log(1 + jnp.exp(-jnp.abs(x)))


softplus.defjvps(lambda tangent, _, x: tangent * jax.nn.sigmoid(x))
