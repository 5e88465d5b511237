"""A trained model, in the user's own ids."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from common import errors
from common.data.encoding import encode_test, pair_keys
from common.data.ids import codes
from common.data.loading import load_titles
from common.data.reading import Source, read_ratings, read_trust
from common.data.settings import DataSettings
from common.errors import InputError
from common.evaluation.evaluator import CUTOFFS, Evaluator
from common.training.folder import claim
from gan_recsys import models
from gan_recsys.audience import describe, is_informative
from gan_recsys.run import Run, finished_epochs, read_run, titles_by_code, write_run
from gan_recsys.selection import Ids, as_table, check_length, find, find_users, item_offset, report_unknown

_UNKNOWN = ("error", "popular")


def load(folder: str | Path) -> "Recommender":
    """The model in a finished run folder."""
    return Recommender(read_run(Path(folder)), Path(folder))


class Recommender:
    """What `fit` and `load` return."""

    def __init__(self, run: Run, folder: Path | None = None) -> None:
        self.run, self.folder = run, folder

    def __repr__(self) -> str:
        return f"<Recommender: {self.run.config.model_name}, {len(self.users):,} users, {len(self.items):,} items>"

    @property
    def users(self) -> pd.Index:
        return self.run.users

    @property
    def items(self) -> pd.Index:
        return self.run.items

    @property
    def metrics(self) -> dict[str, Any]:
        """The figures and protocol of metrics.json."""
        return self.run.metrics

    @property
    def curves(self) -> pd.DataFrame:
        """Losses and validation NDCG by epoch."""
        history = self.run.progress.history
        return pd.DataFrame(history).set_index("epoch") if history else pd.DataFrame()

    def recommend(
        self,
        users: Ids | None = None,
        top_n: int = 10,
        *,
        history: Source | None = None,
        friends: Source | None = None,
        allow: Ids | None = None,
        deny: Ids | None = None,
        popularity_penalty: float = 0.0,
        unknown: str = "error",
        titles: Source | None = None,
    ) -> pd.DataFrame:
        """Top-N lists, with columns user, rank, item and score. A user never gets an item they have seen.

        Args:
            users: Whom to serve. By default, the users in `history` and `friends`, or else all known users.
            top_n: The most rows for a user. There are fewer if fewer items are eligible.
            history: Rows of new users, or further rows of known ones, in any form that `fit` reads.
            friends: Whom those users trust, for social models.
            allow: The only items that may be listed.
            deny: Items never to list.
            popularity_penalty: Takes this multiple of log(1 + the item's users) from each score.
            unknown: "error" refuses ids that the model has not met. "popular" skips such items with a warning, gives
                such users the most popular items, and adds a column `source` that says "model" or "popular".
            titles: A title for each item id, in place of those stored with the run. Titles add a column `title`.
        """
        if unknown not in _UNKNOWN:
            raise errors.unknown("choice for unknown ids", unknown, _UNKNOWN)
        run, strict = self.run, unknown == "error"
        ids, audience = run.users, run.scorer.audience
        if history is not None or friends is not None:
            self._check_serves(friends is not None)
            ids, audience = describe(run, self._read(read_ratings, history), self._read(read_trust, friends), strict)
        names, rows = find_users(users, ids, strict)
        check_length(top_n, len(rows), len(run.items))
        offset = item_offset(run, allow, deny, popularity_penalty, strict)
        served = rows >= 0
        if audience is not run.scorer.audience:
            served &= is_informative(audience, len(run.users))[rows]
            report_unknown(names[(rows >= 0) & ~served], "users with no positive item or friend", strict)

        lists = run.scorer.top(np.maximum(rows, 0), top_n, audience, offset)
        if not served.all():
            others = np.where(rows < 0, len(audience.user), rows)[~served]  # a row past the end has seen nothing
            lists.columns[~served], lists.scores[~served] = run.scorer.most_popular(others, top_n, audience, offset)
        by_code = run.titles if titles is None else titles_by_code(load_titles(run.config.data, titles), run.items)
        table = as_table(names, lists, "item", run.items, by_code)
        if not strict:
            table["source"] = np.repeat(np.where(served, "model", "popular"), (lists.columns >= 0).sum(1))
        return table

    def suggest_friends(self, users: Ids | None = None, top_n: int = 10) -> pd.DataFrame:
        """Whom each user might trust, from the social generator, with columns user, rank, friend and score."""
        if self.run.scorer.model.score_friends is None or not self.run.shape.links:
            raise InputError("This run cannot suggest friends: that takes MBSGAN's social game and a trust graph.")
        names, rows = find_users(users, self.users, remedy="")
        check_length(top_n, len(rows), len(self.users))
        return as_table(names, self.run.scorer.top_friends(rows, top_n), "friend", self.users)

    def predict_ratings(self, pairs: Source) -> pd.DataFrame:
        """A rating on the data's own scale for each (user, item) row, with columns user, item and rating."""
        if not self.run.scorer.head:
            raise InputError("This run cannot predict ratings: that takes MBSGAN, trained on data with ratings.")
        frame = self._read(read_ratings, pairs, rating_column="none", time_column="none")
        for column, vocabulary in (("user", self.users), ("item", self.items)):
            find(frame[column].cat.categories, vocabulary, f"{column}s", remedy="")
        user, item = codes(frame["user"], self.users), codes(frame["item"], self.items)
        ratings = self.run.scorer.ratings(user, item)
        return pd.DataFrame({"user": self.users[user], "item": self.items[item], "rating": ratings})

    def evaluate(
        self, test: Source, cutoffs: Sequence[int] = CUTOFFS, popularity_penalty: float = 0.0
    ) -> dict[str, Any]:
        """Figures on rows that the model has not learnt from, as under "test" in metrics.json."""
        check_length(min(cutoffs, default=0), len(self.users), len(self.items))
        frame, scorer = self._read(read_ratings, test), self.run.scorer
        find(frame["user"].cat.categories, self.users, "users, left out of the figures", strict=False)
        rows = encode_test(frame, self.users, self.items, self.run.config.data.min_rating)
        source = frame.attrs["source"]
        if learnt := np.isin(pair_keys(rows.user, rows.item), pair_keys(scorer.seen.user, scorer.seen.item)).sum():
            raise InputError(f"The model has learnt from {learnt:,} rows of {source}, so they cannot test it.")
        figures = Evaluator(scorer.seen, rows).report(scorer, cutoffs, popularity_penalty, "rating" in frame).figures
        if not figures:
            raise InputError(f"{source} has no positive row of a known user.")
        return figures

    def save(self, folder: str | Path) -> None:
        """Writes a self-contained run folder. A folder that holds anything else is refused."""
        with claim(Path(folder), self.run.manifest):
            if finished_epochs(Path(folder)) != self.run.manifest["epochs"]:
                write_run(self.run, Path(folder))

    def _check_serves(self, with_friends: bool) -> None:
        name = self.run.config.model_name
        if not self.run.scorer.model.serves_new_users:
            raise InputError(f"This {name} model cannot serve users from a history. Train it again with their rows.")
        if with_friends and not (models.is_social(self.run.config) and self.run.shape.links):
            raise InputError(f"This {name} model was trained with no trust graph, so it cannot use friends.")

    def _read(
        self, reader: Callable[[Source, DataSettings], pd.DataFrame], source: Source | None, **changes: Any
    ) -> Any:
        """Reads a table laid out like the training file, or else one with usual columns."""
        if source is None:
            return None
        as_trained = replace(self.run.config.data, split="random", **changes)
        reasons = []
        for settings in (as_trained, DataSettings(encoding=as_trained.encoding, **changes)):
            try:
                return reader(source, settings)
            except InputError as error:
                reasons.append(str(error))
        raise InputError(" Read with no column settings: ".join(dict.fromkeys(reasons)))
