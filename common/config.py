"""A run's settings: as the ConfigDict that config files edit, and as the checked record that the code reads."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from math import inf
from typing import Any

from ml_collections import ConfigDict

from common.data.settings import DataSettings
from common.errors import unknown
from common.settings import setting
from common.training.settings import TrainSettings


@dataclass(frozen=True)
class RunSettings:
    # Seeds the weights, the batches and every draw in training. `data.split_seed` seeds the split.
    seed: int = setting(0, at_least=0, below=2**31)


@dataclass(frozen=True)
class Config:
    seed: int
    data: DataSettings
    train: TrainSettings
    model_name: str
    model: Any  # the `Settings` of that model

    def as_dict(self) -> dict[str, Any]:
        model = {"name": self.model_name, **asdict(self.model)}
        return {"seed": self.seed, "data": asdict(self.data), "train": asdict(self.train), "model": model}

    def as_json(self) -> dict[str, Any]:
        """The settings under dotted names, with infinity spelt as on the command line."""
        return {key: str(value) if value in (inf, -inf) else value for key, value in flatten(self.as_dict()).items()}


def preset_config(preset: str, presets: Sequence[str], model_name: str, model_settings: Any) -> ConfigDict:
    """Every setting at its default, for a config file to edit.

    Args:
        preset: A data set's name, possibly followed by "_paper".
        presets: The names that the config file offers.
        model_name: The model's name in the table of models.
        model_settings: An instance of that model's `Settings`.
    """
    if preset not in presets:
        raise unknown("preset", preset, presets)
    name = preset.removesuffix("_paper")
    data = DataSettings(name=name, test_fraction=0.0 if name == "custom" else 0.2)
    return ConfigDict(Config(0, data, TrainSettings(), model_name, model_settings).as_dict())


def flatten(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """{"train": {"epochs": 5}} -> {"train.epochs": 5}."""
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat
