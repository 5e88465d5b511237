"""The table of models. Each is a module as common/model/records.py describes, and so is a user's own."""

import importlib.util
import os
import sys
from dataclasses import is_dataclass, replace
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

from common.baselines import (
    bpr,
    buy_again,
    cfgan,
    daso,
    diffnetpp,
    ease,
    esrf,
    fism,
    fmlprec,
    ganrec,
    gcgan,
    gfcf,
    gnndsr,
    ials,
    irgan,
    itempop,
    light_social,
    lightgcn,
    linear_next,
    multvae,
    rsgan,
    sasrec,
    sbpr,
    trending,
)
from common.config import Config
from common.data.dataset import Dataset, Shape
from common.data.kinds import weights_by_kind
from common.errors import InputError, unknown
from common.model.records import Model
from common.settings import filled
from common.training import loop
from common.training.code import code_digest
from common.training.settings import scheduled
from fmgan_jax import model as fmgan
from gan_recsys import blend, format_1, format_1_blend
from mbsgan_jax import model as mbsgan

MODELS: dict[str, ModuleType] = {
    "fmgan": fmgan,
    "mbsgan": mbsgan,
    "itempop": itempop,
    "ease": ease,
    "ials": ials,
    "gfcf": gfcf,
    "blend": blend,
    "bpr": bpr,
    "fism": fism,
    "multvae": multvae,
    "lightgcn": lightgcn,
    "cfgan": cfgan,
    "irgan": irgan,
    "sbpr": sbpr,
    "diffnetpp": diffnetpp,
    "daso": daso,
    "rsgan": rsgan,
    "esrf": esrf,
    "ganrec": ganrec,
    "gcgan": gcgan,
    "gnndsr": gnndsr,
    "light_social": light_social,
    "trending": trending,
    "buy_again": buy_again,
    "linear_next": linear_next,
    "sasrec": sasrec,
    "fmlprec": fmlprec,
}


def find(model: Any) -> tuple[str, Any]:
    """The name and the module of a model that is given by its name, by the path of its file or as a module."""
    if isinstance(model, str | os.PathLike) and not str(model).endswith(".py"):
        if model not in MODELS:
            raise unknown("model", str(model), MODELS)
        return str(model), MODELS[str(model)]
    module = import_file(Path(model)) if isinstance(model, str | os.PathLike) else model
    settings = getattr(module, "Settings", None)
    if not (is_dataclass(settings) and settings.__hash__ and callable(getattr(module, "build", None))):
        raise InputError(f"{model} is not a model: it must define a frozen dataclass Settings and a function build.")
    listed = (name for name, other in MODELS.items() if other is module)
    # The ending keeps a user's own ease.py apart from ours.
    return next(listed, f"{getattr(module, '__name__', 'model').rpartition('.')[2]}.py"), module


def stored(name: str, given: Any) -> tuple[str, Any]:
    """As `find`, for a stored run. A folder never decides what code runs, so a user's own model must be given."""
    if name == format_1.MIXED_BLEND:
        return name, format_1_blend
    if given is None and name not in MODELS:
        raise InputError(f"This run is of the model {name}. Give its file with --model=FILE, or as model= in load.")
    return name, MODELS[name] if name in MODELS else find(given)[1]


def import_file(path: Path) -> ModuleType:
    """Runs a Python file as it now stands, with no cached bytecode."""
    spec = importlib.util.spec_from_file_location(f"files.{path.stem}", path.resolve())
    if spec is None or not path.is_file():
        raise InputError(f"{path} does not exist.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    exec(compile(path.read_bytes(), path.resolve(), "exec"), vars(module))
    return module


def resolve(config: Config, dataset: Dataset) -> tuple[Config, Model]:
    """The config with all that was left to the data or to the model filled in, and the model that it describes."""
    if sized := getattr(config.module, "sized", None):
        config = replace(config, model=sized(config.model, dataset.final_data(config.seed)))
    config = filled(config, correction=getattr(config.model, "corrected_by_default", False))
    model, kinds = build(config, dataset.shape), dataset.events.kind
    if config.train.rounds and not (config.correction and model.scoring.vectors and model.learning.updates):
        raise InputError("train.rounds needs model.correction, and a trained model that scores by vectors.")
    weights = weights_by_kind(config.data.event_weights)
    spelt = ",".join(f"{kind}={weights[kind]:g}" for kind in ([] if kinds is None else kinds.categories))
    event_weights = ",".join(part for part in (config.data.event_weights, spelt) if part)
    data = replace(config.data, test_fraction=config.data.test_share, event_weights=event_weights)
    return replace(config, data=data, train=scheduled(config.train, model)), model


def build(config: Config, shape: Shape) -> Model:
    """The model of a resolved config."""
    return _built(config.module.build, config.model, shape)._replace(corrects=bool(config.correction))


@lru_cache(maxsize=4)  # a run that is loaded again gets the same functions, and so their compiled programs
def _built(build: Any, settings: Any, shape: Shape) -> Model:
    return build(settings, shape)


def variant(config: Config, shape: Shape) -> str:
    """What a table must say beside the model's name, if the run is not simply the method of that name."""
    own: list[str] = getattr(config.module, "variant", lambda settings, shape: [])(config.model, shape)
    is_usual = getattr(config.model, "corrected_by_default", False)
    if is_usual and not config.correction:
        return ", ".join([*own, "generator alone"])
    return ", ".join([*own, "with our discriminator"] if config.correction and not is_usual else own)


def digest(config: Config) -> str:
    """A digest of the code that trains and judges the model."""
    return code_digest(sys.modules.get(config.module.build.__module__), loop)


def is_social(config: Config) -> bool:
    """Whether the model reads the trust graph."""
    return getattr(config.model, "social", False)
