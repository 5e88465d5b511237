"""BPR (Rendle et al., UAI 2009): factors that rank each positive above a random other item."""

from jax import Array

from common.baselines import pairs
from common.baselines.pairs import Settings
from common.training.model import Batch, Model, Params, Shape, Tables, Update

__all__ = ["Settings", "build"]


def build(settings: Settings, shape: Shape) -> Model:
    def loss(params: Params, generated: None, tables: Tables, batch: Batch) -> Array:
        own, drawn = params["factors"], pairs.draw(tables, batch)
        return pairs.bpr_loss(own, drawn) + settings.l2 * pairs.penalty(own, drawn)

    return pairs.model(settings, shape, Update("bpr", ("factors",), loss))
