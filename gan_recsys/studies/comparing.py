"""Several models and seeds on one split."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import jax
import pandas as pd

from common.config import Config
from common.data.dataset import Dataset
from common.data.loading import load_dataset, load_titles
from common.errors import InputError
from gan_recsys import models
from gan_recsys.configuration import load_config, model_config
from gan_recsys.fitting import fit_dataset
from gan_recsys.recommender import Recommender
from gan_recsys.studies.tuning import tune

_log = logging.getLogger(__name__)

Measure = Callable[[Recommender, Dataset], Mapping[str, Any]]


@dataclass(frozen=True)
class Outcome:
    """What a comparison keeps of one run."""

    entry: str
    seed: int
    folder: Path | None
    metrics: dict[str, Any]
    by_user: list[float]  # NDCG@20 on test rows if there are any, or else on validation rows
    curves: pd.DataFrame
    extra: Mapping[str, Any]


@dataclass
class Comparison:
    outcomes: list[Outcome] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # the reason, by entry and seed


def compare(
    entries: Sequence[str],
    preset: str,
    overrides: Mapping[str, Any],
    seeds: Sequence[int],
    folder: Path,
    trials: int = 0,
    measure: Measure = lambda recommender, dataset: {},
) -> Comparison:
    """Trains each entry with each seed, or takes the run up from `folder`. A run that fails is noted and skipped.

    Args:
        entries: Each a model's name or a tuned config file, then any settings of its own: "fmgan:model.filter=false".
        preset: The data set. Its data settings hold for every entry, so all see the same rows.
        overrides: Changes to the `data` and `train` settings of every entry.
        seeds: Training seeds.
        folder: Where runs and searches are kept. Comparisons that share it share identical runs.
        trials: If above 0, each entry is first tuned with this budget.
        measure: Takes further figures from each trained model.
    """
    for key in overrides:
        if not key.startswith(("data.", "train.")):
            raise InputError(f"{key} cannot apply to every model. Use --seeds, or an entry such as ease:model.l2=100.")
    data = model_config("itempop", preset, overrides).data
    configs = {entry: replace(_config_of(entry, preset, overrides), data=data) for entry in entries}
    dataset_for = cache(lambda social: load_dataset(data, social=social))
    if not len(dataset_for(False).validation):
        raise InputError("A comparison names its winner on validation rows. Raise data.validation_fraction.")
    titles, comparison = load_titles(data), Comparison()

    for entry, config in configs.items():
        for seed in seeds:
            try:
                dataset, tuned = dataset_for(models.is_social(config)), config
                if trials:
                    best = tune(config, dataset, trials, folder / "tuning", _own_settings(entry), within=True)
                    tuned = replace(load_config(str(best)), data=data)
                fitted = fit_dataset(replace(tuned, seed=seed), dataset, folder / "runs", titles, within=True)
                by_user = fitted.run.test_by_user or fitted.run.progress.validation_by_user
                kept = fitted.folder, fitted.metrics, by_user, fitted.curves, measure(fitted, dataset)
                comparison.outcomes.append(Outcome(entry, seed, *kept))
                _log.info("%s, seed %d: validation NDCG@20 %.4f", entry, seed, fitted.metrics["validation"]["ndcg@20"])
            except Exception as error:  # whatever one model does, the others' hours of work go on
                comparison.failures[f"{entry}, seed {seed}"] = reason = f"{type(error).__name__}: {error}"
                _log.error("%s, seed %d failed. %s", entry, seed, reason)
        jax.clear_caches()
    return comparison


def _config_of(entry: str, preset: str, overrides: Mapping[str, Any]) -> Config:
    name, settings = entry.partition(":")[0], {**overrides, **_own_settings(entry)}
    return load_config(name, settings) if name.endswith(".py") else model_config(name, preset, settings)


def _own_settings(entry: str) -> dict[str, str]:
    settings = {key: value for key, _, value in (part.partition("=") for part in entry.split(":")[1:])}
    if not all(key.startswith(("model.", "train.")) for key in settings):
        raise InputError(f"In {entry!r}, each part after a colon must be model.KEY=VALUE or train.KEY=VALUE.")
    return settings
