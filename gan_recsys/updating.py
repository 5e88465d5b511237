"""Starting from an earlier run on data that has grown: when that is safe, and how long it trains."""

import logging
from dataclasses import replace

import numpy as np

from common.config import Config
from common.correction.evidence import sources
from common.data.dataset import Dataset
from common.data.recoding import with_earlier_codes
from common.errors import InputError
from common.settings import filled
from common.training.loop import Progress
from gan_recsys import models
from gan_recsys.run import Run

_FINAL_SHARE = 0.15  # of the epochs that the first run's search chose
_MOST_GROWTH = 1.25  # of the events, or of any size of the model
# Models give their best weights to the first codes, which must still hold nearly what the most popular items do.
_HEAD, _LEAST_HELD = 1024, 0.98

_log = logging.getLogger(__name__)


def as_update(config: Config, dataset: Dataset, earlier: Run) -> tuple[Config, Dataset] | None:
    """The config and the data of an update of `earlier`, or None if only a fresh run would be as good."""
    if earlier.config.model_name != config.model_name:
        raise InputError(f"The run to start from is of {earlier.config.model_name}, not {config.model_name}.")
    _check_test_rows(dataset, earlier)
    recoded = with_earlier_codes(dataset, earlier.users, earlier.items)
    if reason := _obstacle(models.resolve(config, dataset)[0], recoded, earlier):
        _log.warning("Training afresh, as %s.", reason)
        return None
    return replace(config, train=filled(config.train, final_share=_FINAL_SHARE)), recoded


def progress_after(earlier: Run) -> Progress:
    """That of a run whose search is over, with what the earlier one's chose."""
    best_epoch = earlier.progress.best_epoch or earlier.progress.epoch
    return Progress(searched=0, stopped_early=True, best_epoch=best_epoch, choice=earlier.progress.choice)


def _check_test_rows(dataset: Dataset, earlier: Run) -> None:
    test, links = dataset.test, dataset.test_links.nonzero()
    user, item = earlier.users.codes(dataset.users), earlier.items.codes(dataset.items.append(dataset.unseen_items))
    is_learnt = (
        (user[test.user] >= 0) & (item[test.item] >= 0) & earlier.scorer.seen.has(user[test.user], item[test.item])
    )
    if dataset.protocol["repeats"] and dataset.events.time is not None and earlier.events.time is not None:
        is_learnt &= earlier.events.time.max() > dataset.events.time.max()  # a pair may come again
    if is_learnt.any() or len(links[0]):
        raise InputError(
            "The run to start from has learnt from rows that are test rows here. "
            "Test on later rows, or set data.test_fraction=0 and data.test_links=0."
        )


def _obstacle(resolved: Config, dataset: Dataset, earlier: Run) -> str:
    data, before = dataset.final_data(), vars(earlier.config.model) | {"correction": earlier.config.correction}
    if not earlier.has_records or earlier.manifest["code"] != models.digest(resolved):
        return "the earlier run is of other code, or has lost its records"
    if not dataset.protocol["train_on_validation"]:
        return "data.train_on_validation is false"
    if (earlier.items.codes(dataset.items) >= 0).sum() < len(earlier.items):
        return "some of the earlier run's items are gone"
    if not 1 / _MOST_GROWTH <= len(dataset.events) / len(earlier.events) <= _MOST_GROWTH:
        return f"the number of events has changed by over {_MOST_GROWTH - 1:.0%}"
    if sources(data) != sources(earlier.scorer.data):
        return "the data is now of another kind or size"
    for name, value in (vars(resolved.model) | {"correction": resolved.correction}).items():
        has_grown = type(value) is int and before[name] <= value <= _MOST_GROWTH * before[name]
        if value != before[name] and not has_grown and not isinstance(value, float):
            return f"model.{name} is now {value}, and was {before[name]}"
    degrees = data.positives.sum(0)
    return (
        "other items are now the most popular"
        if degrees[:_HEAD].sum() < _LEAST_HELD * np.sort(degrees)[-_HEAD:].sum()
        else ""
    )
