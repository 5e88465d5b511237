"""What a comparison keeps of one of our runs, or of another library's lists."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from common.data.dataset import Dataset
from common.data.ids import Vocabulary
from common.data.reading.side_files import read_rankings
from common.errors import InputError, unknown
from common.evaluation.evaluator import CUTOFFS, Evaluator
from common.evaluation.metrics import ACCURACY
from gan_recsys.recommender import Recommender
from gan_recsys.selection import check_length

LISTS = "lists:"  # starts an entry that names a file of lists
DECIDING = "ndcg@20"  # the figure that names a winner

_log = logging.getLogger(__name__)


class Figures(NamedTuple):
    """What a comparison's tables show."""

    metrics: Sequence[str] = ("ndcg", "recall")
    cutoffs: Sequence[int] = (5, 10, 20)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(f"{name}@{k}" for name in self.metrics for k in self.cutoffs))

    @property
    def all_cutoffs(self) -> list[int]:
        """With those that every run reports."""
        return sorted({*self.cutoffs, *CUTOFFS})

    def check(self, dataset: Dataset) -> None:
        for name in set(self.metrics) - set(ACCURACY):
            raise unknown("metric", name, ACCURACY)
        if not self.columns or min(self.cutoffs) < 1:
            raise InputError("A comparison needs a metric, and cut-offs of at least 1.")
        check_length(max(self.cutoffs), len(dataset.users), len(dataset.items))
        if not len(dataset.test) and not set(self.cutoffs) <= set(CUTOFFS):
            raise InputError(f"Cut-offs other than {CUTOFFS} need test rows. Set data.test_fraction or data.test.")


USUAL_FIGURES = Figures()


@dataclass(frozen=True)
class Outcome:
    entry: str
    seed: int
    folder: Path | None
    metrics: dict[str, Any]  # as in metrics.json. Lists have no validation figures.
    by_user: dict[str, pd.DataFrame]  # figures by user id, under "validation" and "test"
    curves: pd.DataFrame
    extra: Mapping[str, Any]


def outcome_of_run(
    entry: str, fitted: Recommender, dataset: Dataset, figures: Figures, extra: Mapping[str, Any]
) -> Outcome:
    metrics, users = dict(fitted.metrics), dataset.users[Evaluator(dataset.train, dataset.validation).users]
    by_user = {"validation": pd.DataFrame({DECIDING: fitted.run.progress.validation_by_user}, users)}
    if "test" in metrics:
        evaluator = Evaluator(dataset.known, dataset.test)
        lists = fitted.run.scorer.top(evaluator.users, max(figures.all_cutoffs)).columns
        table = evaluator.per_user(lists, figures.all_cutoffs)
        metrics["test"], by_user["test"] = table.mean().to_dict() | metrics["test"], _by_id(table, dataset)
    return Outcome(entry, fitted.run.config.seed, fitted.folder, metrics, by_user, fitted.curves, extra)


def outcome_of_lists(entry: str, dataset: Dataset, figures: Figures, encoding: str) -> Outcome:
    """The same test figures as a run gets."""
    evaluator, cutoffs = Evaluator(dataset.known, dataset.test), figures.all_cutoffs
    if not len(evaluator.users):
        raise InputError(f"{entry} can be judged only on test rows. Set data.test_fraction or data.test.")
    lists = _coded_lists(entry.removeprefix(LISTS), dataset, evaluator.users, figures, encoding)
    table, data = evaluator.per_user(lists, cutoffs), dataset.final_data()
    popularity = np.bincount(data.pairs.positives().item, minlength=len(dataset.items))
    report = (
        evaluator.summary(np.where(lists < len(popularity), lists, -1), popularity, cutoffs) | table.mean().to_dict()
    )
    report |= {"users": len(table), "by_activity": evaluator.by_activity(table, data.trust)}
    metrics = {"test": report, "protocol": dataset.protocol}
    return Outcome(entry, 0, None, metrics, {"test": _by_id(table, dataset)}, pd.DataFrame(), {})


def _coded_lists(path: str, dataset: Dataset, users: np.ndarray, figures: Figures, encoding: str) -> np.ndarray:
    """[users, places]. As in our own lists, no item stands twice or is barred. An unknown item keeps its place."""
    rows = read_rankings(path, encoding).drop_duplicates()
    user = Vocabulary(dataset.users).codes(rows["user"].array)
    item = Vocabulary(dataset.items).extended(dataset.unseen_items).codes(rows["item"].array)
    is_judged, is_barred = np.isin(user, users), (item >= 0) & dataset.final_data().barred.has(user, item)
    if not is_judged.any() or (item < 0).all():
        raise InputError(f"{path} has none of the test's {'items' if is_judged.any() else 'users'}. Use their own ids.")
    row, item = np.searchsorted(users, user[is_judged & ~is_barred]), item[is_judged & ~is_barred]
    place = pd.Series(row).groupby(row).cumcount().to_numpy()
    lists = np.full((len(users), max(figures.all_cutoffs)), -1)
    fits = place < lists.shape[1]
    lists[row[fits], place[fits]] = item[fits]
    longest, lengths = max(figures.cutoffs), np.bincount(row, minlength=len(users))
    notes = {
        "rows list an item that the user already has, and are passed over": np.sum(is_judged & is_barred),
        "rows are of users with no training rows, and are passed over": np.sum(user < 0),
        "rows list an unknown item, and are misses": np.sum(item < 0),
        f"test users have under {longest} items, and their empty places are misses": np.sum(lengths < longest),
    }
    for note in (f"{count:,} {note}" for note, count in notes.items() if count):
        _log.warning("%s: %s.", path, note)
    return lists


def _by_id(table: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    return table.set_axis(dataset.users[table.index])
