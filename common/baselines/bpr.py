"""BPR (Rendle et al., UAI 2009): factors that rank each positive above a random other item."""

from jax import Array

from common.baselines import pairs
from common.baselines.factors import factors_in
from common.baselines.pairs import Settings, variant
from common.data.dataset import Shape
from common.model.records import Batch, Model, Params, Tables, Update

__all__ = ["Settings", "build", "variant"]


def build(settings: Settings, shape: Shape) -> Model:
    def loss(params: Params, generated: None, tables: Tables, batch: Batch) -> Array:
        own, drawn = factors_in(params["factors"]), pairs.draw(tables, batch)
        return pairs.bpr_loss(own, drawn) + settings.l2 * pairs.penalty(own, drawn)

    return Model(
        pairs.learning(settings, shape, Update("bpr", ("factors",), loss)), pairs.scoring(), pairs.schedule(shape)
    )
