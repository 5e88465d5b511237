"""The table of models. Each is a module with a `Settings` dataclass and `build(settings, shape) -> Model`."""

from types import ModuleType

from common.baselines import (
    bpr,
    cfgan,
    daso,
    diffnetpp,
    ease,
    esrf,
    fism,
    ganrec,
    gcgan,
    ials,
    irgan,
    itempop,
    rsgan,
    sbpr,
)
from common.config import Config
from common.errors import unknown
from common.training.model import Model, Shape
from fmgan_jax import model as fmgan
from gan_recsys import blend
from mbsgan_jax import model as mbsgan

MODELS: dict[str, ModuleType] = {
    "fmgan": fmgan,
    "mbsgan": mbsgan,
    "itempop": itempop,
    "ease": ease,
    "ials": ials,
    "blend": blend,
    "bpr": bpr,
    "fism": fism,
    "cfgan": cfgan,
    "irgan": irgan,
    "sbpr": sbpr,
    "diffnetpp": diffnetpp,
    "daso": daso,
    "rsgan": rsgan,
    "esrf": esrf,
    "ganrec": ganrec,
    "gcgan": gcgan,
}


def find(name: str) -> ModuleType:
    if name not in MODELS:
        raise unknown("model", name, MODELS)
    return MODELS[name]


def build(config: Config, shape: Shape) -> Model:
    return find(config.model_name).build(config.model, shape)


def is_social(config: Config) -> bool:
    """Whether the model reads the trust graph."""
    return getattr(config.model, "social", False)
