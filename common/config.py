"""A run's settings: as the ConfigDict that config files edit, and as the checked record that the code reads."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from math import inf
from typing import Any

from ml_collections import ConfigDict

from common.data.named import NAMED_SETS
from common.data.settings import DataSettings
from common.errors import unknown
from common.settings import AUTO, auto, setting
from common.training.settings import TrainSettings


@dataclass(frozen=True)
class RunSettings:
    # Seeds the weights, the batches and every draw in training. `data.split_seed` seeds the split.
    seed: int = setting(0, at_least=0, below=2**31)
    # In a tuned config, a digest of the rows that it was tuned on. It keeps those rows out of any test figure.
    tuned_on: str = setting("")


@dataclass(frozen=True)
class AnyModelSettings:
    """The `model` settings that every model has."""

    # Whether a discriminator corrects the ranking. Auto is true for our recipes of FMGAN and MBSGAN.
    correction: bool = auto(bool)


@dataclass(frozen=True)
class Config:
    seed: int
    data: DataSettings
    train: TrainSettings
    model_name: str
    model: Any  # the `Settings` of that model
    module: Any = field(compare=False, repr=False)  # the module that defines it
    tuned_on: str = ""
    correction: bool | None = None

    def as_json(self) -> dict[str, Any]:
        """The settings under dotted names, with auto and infinity spelt as on the command line."""
        nested = {"seed": self.seed, "tuned_on": self.tuned_on, "data": asdict(self.data), "train": asdict(self.train)}
        values = flatten(
            nested | {"model": {"name": self.model_name, "correction": self.correction, **asdict(self.model)}}
        )
        spellings = {None: AUTO, inf: "inf", -inf: "-inf"}
        return {key: spellings.get(value, value) for key, value in values.items()}


def preset_config(preset: str, presets: Sequence[str], model_name: str, model_settings: Any = None) -> ConfigDict:
    """Every setting at its default, for a config file to edit.

    Args:
        preset: A data set's name, possibly followed by "_paper".
        presets: The names that the config file offers.
        model_name: The model's name in the table of models.
        model_settings: An instance of that model's `Settings`. Settings that a config leaves out take their defaults.
    """
    if preset not in presets:
        raise unknown("preset", preset, presets)
    name = preset.removesuffix("_paper")
    data = DataSettings(name=name, **(NAMED_SETS[name].protocol if name in NAMED_SETS else {}))
    model = {"name": model_name, **asdict(AnyModelSettings()), **(asdict(model_settings) if model_settings else {})}
    return ConfigDict({**asdict(RunSettings()), "data": asdict(data), "train": asdict(TrainSettings()), "model": model})


def flatten(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """{"train": {"epochs": 5}} -> {"train.epochs": 5}."""
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat
