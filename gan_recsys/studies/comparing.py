"""Several models and seeds on one split."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import jax

from common.config import Config
from common.data.dataset import Dataset
from common.data.loading import load_dataset, load_titles
from common.data.reading.formats import Source
from common.errors import InputError
from common.evaluation.evaluator import Evaluator
from gan_recsys import models
from gan_recsys.configuration import load_config, model_config
from gan_recsys.fitting import check_not_tuned_on_test, fit_dataset
from gan_recsys.recommender import Recommender
from gan_recsys.studies.outcomes import LISTS, USUAL_FIGURES, Figures, Outcome, outcome_of_lists, outcome_of_run
from gan_recsys.studies.tuning import tune

_log = logging.getLogger(__name__)

Measure = Callable[[Recommender, Dataset], Mapping[str, Any]]


@dataclass
class Comparison:
    figures: Figures
    outcomes: list[Outcome] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # the reason, by entry and seed


def compare(
    entries: Sequence[Any] | None,
    preset: str,
    overrides: Mapping[str, Any],
    seeds: Sequence[int],
    folder: Path,
    trials: int = 0,
    measure: Measure = lambda recommender, dataset: {},
    figures: Figures = USUAL_FIGURES,
    **sources: Source | None,
) -> Comparison:
    """Trains each entry with each seed, or takes the run up from `folder`. A run that fails is noted and skipped.

    Args:
        entries: Each a model's name, a model's file or a tuned config file, then any settings of its own, as in
            "fmgan:model.filter=false". Or a module that defines a model, or "lists:FILE" for another library's
            lists. None gives FMGAN and the usual rivals.
        preset: The data set. Its data settings hold for every entry, so all see the same rows.
        overrides: Changes to the `data` and `train` settings of every entry.
        seeds: Training seeds.
        folder: Where runs and searches are kept. Comparisons that share it share identical runs.
        trials: If above 0, each entry is first tuned with this budget.
        measure: Takes further figures from each trained model.
        figures: The metrics and cut-offs to show.
        **sources: Ratings, trust or test rows in place of the preset's.
    """
    for key in overrides:
        if not key.startswith(("data.", "train.")):
            raise InputError(f"{key} cannot apply to every model. Use --seeds, or an entry such as ease:model.l2=100.")
    if len(set(seeds)) < len(seeds):
        raise InputError(f"The seeds {', '.join(map(str, seeds))} repeat. The same seed gives the same run again.")
    data = model_config("itempop", preset, overrides).data
    data = data if sources.get("ratings") is None else replace(data, ratings="")
    dataset_for = cache(lambda social: load_dataset(data, social=social, **sources))
    plain, configs, fixed = dataset_for(False), {}, {}
    figures.check(plain)
    given = [entry for entry in entries or [] if isinstance(entry, str) and entry.startswith(LISTS)]
    foreign = [outcome_of_lists(entry, plain, figures, data.encoding) for entry in dict.fromkeys(given)]
    for entry in [entry for entry in entries or [] if entry not in given] or _usual_entries(plain):
        config = replace(_config_of(entry, preset, overrides), data=data)
        name = str(entry) if isinstance(entry, str | Path) else config.model_name
        if name in configs:
            raise InputError(f"Two of the models are named {name}.")
        configs[name], fixed[name] = config, _parts(entry)[1]
    if not len(Evaluator(plain.train, plain.validation).users):
        raise InputError(
            "A comparison names its winner on validation rows, and has none. Raise data.validation_fraction."
        )
    for config in configs.values():
        check_not_tuned_on_test(config, plain)
    titles, comparison = load_titles(data), Comparison(figures)

    for entry, config in configs.items():
        for seed in seeds:
            try:
                dataset, tuned = dataset_for(models.is_social(config)), config
                if trials:
                    tuned = tune(config, dataset, trials, folder / "tuning", fixed[entry], subfolder=True)[0]
                seeded, read = replace(tuned, seed=seed), list(sources.values())
                fitted = fit_dataset(seeded, dataset, folder / "runs", titles, subfolder=True, sources=read)
                comparison.outcomes.append(outcome_of_run(entry, fitted, dataset, figures, measure(fitted, dataset)))
                _log.info("%s, seed %d: validation NDCG@20 %.4f", entry, seed, fitted.metrics["validation"]["ndcg@20"])
            except Exception as error:  # whatever one model does, the others' hours of work go on
                comparison.failures[f"{entry}, seed {seed}"] = reason = f"{type(error).__name__}: {error}"
                _log.error("%s, seed %d failed. %s", entry, seed, reason)
        jax.clear_caches()
    comparison.outcomes += foreign if comparison.outcomes else []
    return comparison


def _usual_entries(dataset: Dataset) -> list[str]:
    """FMGAN and the rivals that suit the data. With no repeats, buy_again is the trending list."""
    data = dataset.final_data()
    entries = ["fmgan", "ease", "ials", "itempop"] + (["linear_next", "sasrec", "fmlprec"] if data.is_ordered else [])
    return entries + (["trending"] + (["buy_again"] if data.repeats else []) if data.has_times else [])


def _config_of(entry: Any, preset: str, overrides: Mapping[str, Any]) -> Config:
    model, own = _parts(entry)
    if isinstance(model, str) and model.endswith(".py"):
        if not Path(model).is_file() or hasattr(module := models.import_file(Path(model)), "get_config"):
            return load_config(model, {**overrides, **own})
        model = module
    # FMGAN's presets hold settings that were chosen for their data sets, which no rival has.
    return model_config(model, "custom" if model == "fmgan" else preset, {**overrides, **own})


def _parts(entry: Any) -> tuple[Any, dict[str, str]]:
    """An entry's model, and the settings of its own."""
    if not isinstance(entry, str | Path):
        return entry, {}
    model, *parts = re.split(r":(?![\\/])", str(entry))  # a colon before a slash follows a drive's letter
    settings = {key: value for key, _, value in (part.partition("=") for part in parts)}
    if not all(key.startswith(("model.", "train.")) or key == "tuned_on" for key in settings):
        raise InputError(f"In {entry!r}, each part after a colon must be model.KEY=VALUE or train.KEY=VALUE.")
    return model, settings
