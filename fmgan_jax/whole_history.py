"""The paper's objective on our generator, for ablations that go part of the way from the paper to the default."""

from functools import partial

import jax.numpy as jnp
from jax import Array

from common.data.dataset import Shape
from common.model.hiding import hide
from common.model.records import Batch, Learning, Model, Params, SharedPass, Tables
from fmgan_jax import generator, paper
from fmgan_jax.settings import Settings, schedule


def build(settings: Settings, shape: Shape) -> Model:
    def begin_epoch(params: Params, tables: Tables, key: Array) -> Tables:
        history = tables["history"].with_values(generator.item_weights(settings, tables["history"].values))
        return {"marks": hide(history, paper.unsampled_share(settings), key)}

    def generate(params: Params, tables: Tables, batch: Batch) -> paper.Generated:
        marks = tables["marks"].take(batch.index).dense(shape.items)
        condition, logits = generator.forward(settings, shape, params, batch, jnp.maximum(marks, 0))
        return paper.rebuilt(condition, (marks != 0).astype(jnp.float32), logits)

    init, shared = partial(generator.init, settings, shape), SharedPass(("generator",), generate)
    return Model(
        Learning(init=init, updates=paper.updates(settings), generate=shared, begin_epoch=begin_epoch),
        generator.scoring(settings, shape, length_power=0.0),
        schedule(settings, shape, paper.EPOCHS),
    )
