"""From a config file, a preset and overrides to a checked `Config`."""

import inspect
import runpy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from common.config import AnyModelSettings, Config, RunSettings, flatten
from common.data.settings import DataSettings
from common.errors import InputError, unknown
from common.settings import parse
from common.training.settings import TrainSettings
from gan_recsys import format_1, models
from gan_recsys.mixtures import MIXTURES

_INSTALLED = Path(__file__).parent.parent


def load_config(spec: str, overrides: Mapping[str, Any] | None = None, module: Any = None) -> Config:
    """Reads "configs/fmgan.py:ml1m" and applies overrides such as {"train.epochs": 5}.

    A relative path that is missing from the current folder is looked for among the installed packages. `module`
    defines the model, if its name does not say where to find it.
    """
    overrides = flatten(overrides or {})
    name, extension, preset = spec.rpartition(".py")
    path = next((path for path in (Path(name + extension), _INSTALLED / (name + extension)) if path.is_file()), None)
    if path is None or not extension:
        raise unknown("config file", name + extension or spec, (f"configs/{path.name}" for path in _own_files()))
    defined = runpy.run_path(str(path))
    get_config = defined.get("get_config")
    if get_config is None:
        raise InputError(f"{path} defines no get_config function.")
    available = {"model": overrides["model.name"]} if "model.name" in overrides else {}
    parameters = inspect.signature(get_config).parameters
    arguments = [preset.removeprefix(":")] if parameters else []
    values = flatten(get_config(*arguments, **{key: available[key] for key in available.keys() & parameters}).to_dict())
    if overrides.get("model.name", values["model.name"]) != values["model.name"]:
        raise InputError(f"{name}.py is for {values['model.name']}. Choose other models with configs/baselines.py.")
    if str(defined["__doc__"]).startswith("The best of") and "tuned_on" not in values:  # release 0.1.0 tuned it
        values = format_1.tuned_config(values)
    return parse_config(values | overrides, module and models.find(module))


def model_config(model: Any, preset: str, overrides: Mapping[str, Any] | None = None) -> Config:
    """The config of any model under a preset. "fmgan_paper" is FMGAN under the preset's "_paper" form."""
    if isinstance(model, str) and model in MIXTURES:
        return model_config(model.partition("+")[0], preset, MIXTURES[model] | flatten(overrides or {}))
    form = "_paper" if isinstance(model, str) and model.endswith("_paper") else ""
    name, module = models.find(model.removesuffix(form) if form else model)
    file = next((path for path in _own_files() if path.stem == name), _INSTALLED / "configs" / "baselines.py")
    return load_config(f"{file}:{preset}{form}", {**(overrides or {}), "model.name": name}, module)


def parse_config(values: Mapping[str, Any], model: tuple[str, Any] | None = None) -> Config:
    """Checks settings given under dotted or nested names. `model` is what `models.find` gives for their model."""
    sections: dict[str, dict[str, Any]] = {"": {}, "data": {}, "train": {}, "model": {}}
    for key, value in flatten(values).items():
        section, _, name = key.rpartition(".")
        if section not in sections or (not section and not hasattr(RunSettings, name)):
            raise unknown("setting", key, (known for known in flatten(values) if known != key))
        sections[section][name] = value
    named = sections["model"].pop("name")
    shared = parse(AnyModelSettings, {"correction": sections["model"].pop("correction", None)}, "model.")
    (name, module), run = model or models.find(named), parse(RunSettings, sections[""])
    return Config(
        seed=run.seed,
        data=parse(DataSettings, sections["data"], "data."),
        train=parse(TrainSettings, sections["train"], "train."),
        model_name=name,
        model=parse(module.Settings, sections["model"], "model."),
        module=module,
        tuned_on=run.tuned_on,
        correction=shared.correction,
    )


def _own_files() -> list[Path]:
    return sorted((_INSTALLED / "configs").glob("[!_]*.py"))
