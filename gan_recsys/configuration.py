"""From a config file, a preset and overrides to a checked `Config`."""

import inspect
import runpy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from common.config import Config, RunSettings, flatten
from common.data.settings import DataSettings
from common.errors import InputError, unknown
from common.settings import parse
from common.training.settings import TrainSettings
from gan_recsys import models

_INSTALLED = Path(__file__).parent.parent


def load_config(spec: str, overrides: Mapping[str, Any] | None = None) -> Config:
    """Reads "configs/fmgan.py:ml1m" and applies overrides such as {"train.epochs": 5}.

    A relative path that is missing from the current folder is looked for among the installed packages.
    """
    overrides = flatten(overrides or {})
    name, extension, preset = spec.rpartition(".py")
    path = next((path for path in (Path(name + extension), _INSTALLED / (name + extension)) if path.is_file()), None)
    if path is None or not extension:
        raise unknown("config file", name + extension or spec, (f"configs/{path.name}" for path in _own_files()))
    get_config = runpy.run_path(str(path)).get("get_config")
    if get_config is None:
        raise InputError(f"{path} defines no get_config function.")
    available = {"model": overrides["model.name"]} if "model.name" in overrides else {}
    parameters = inspect.signature(get_config).parameters
    arguments = [preset.removeprefix(":")] if parameters else []
    values = flatten(get_config(*arguments, **{key: available[key] for key in available.keys() & parameters}).to_dict())
    if overrides.get("model.name", values["model.name"]) != values["model.name"]:
        raise InputError(f"{name}.py is for {values['model.name']}. Choose other models with configs/baselines.py.")
    return parse_config(values | overrides)


def model_config(model: str, preset: str, overrides: Mapping[str, Any] | None = None) -> Config:
    """The config of any model under a preset. "fmgan_paper" is FMGAN under the preset's "_paper" form."""
    name = model.removesuffix("_paper")
    models.find(name)
    file = next((path for path in _own_files() if path.stem == name), _INSTALLED / "configs" / "baselines.py")
    return load_config(f"{file}:{preset}{model.removeprefix(name)}", {**(overrides or {}), "model.name": name})


def parse_config(values: Mapping[str, Any]) -> Config:
    """Checks settings given under dotted or nested names."""
    sections: dict[str, dict[str, Any]] = {"": {}, "data": {}, "train": {}, "model": {}}
    for key, value in flatten(values).items():
        section, _, name = key.rpartition(".")
        if section not in sections or (not section and name != "seed"):
            raise unknown("setting", key, (known for known in flatten(values) if known != key))
        sections[section][name] = value
    model = sections["model"].pop("name")
    return Config(
        seed=parse(RunSettings, sections[""]).seed,
        data=parse(DataSettings, sections["data"], "data."),
        train=parse(TrainSettings, sections["train"], "train."),
        model_name=model,
        model=parse(models.find(model).Settings, sections["model"], "model."),
    )


def _own_files() -> list[Path]:
    return sorted((_INSTALLED / "configs").glob("[!_]*.py"))
