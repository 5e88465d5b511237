"""A trained model, in the user's own ids."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from common.data.encoding import encode_test, pair_keys
from common.data.ids import codes
from common.data.loading import load_titles
from common.data.reading import Source, read_ratings, read_trust
from common.data.settings import DataSettings
from common.errors import InputError, unknown
from common.evaluation.evaluator import CUTOFFS, Evaluator
from common.evaluation.ranking import Lists
from common.training.folder import claim
from gan_recsys import models
from gan_recsys.audience import describe, report_unknown
from gan_recsys.run import Run, is_finished, read_run, write_run

Ids = Iterable[Any] | str | int
MOST_ROWS = 200_000_000  # in the answer to one request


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
        run, scorer, strict = self.run, self.run.scorer, _is_strict(unknown)
        ids, audience = run.users, scorer.audience
        if history is not None or friends is not None:
            self._check_serves(friends is not None)
            described = self._read(read_ratings, history), self._read(read_trust, friends)
            ids, audience = describe(run, *described, strict)
        names, rows = _select(users, ids, top_n, len(run.items))
        report_unknown(names[rows < 0], "users", strict)
        offset = self._offset(allow, deny, popularity_penalty, strict)
        if strict and audience is scorer.audience:
            return self._titled(names, scorer.top(rows, top_n, audience, offset), titles)

        # A new user with no positive item and no friend tells the model nothing.
        told = np.asarray(audience.history.length) + np.asarray(audience.friends.length) > 0
        served = (rows >= 0) & (told | (np.asarray(audience.user) < len(run.users)))[rows]
        report_unknown(names[(rows >= 0) & ~served], "users with no positive item or friend", strict)
        lists = scorer.top(np.maximum(rows, 0), top_n, audience, offset)
        if not served.all():
            nobody = len(audience.user)  # a row past the end has seen nothing
            popular = scorer.most_popular(np.where(rows < 0, nobody, rows)[~served], top_n, audience, offset)
            lists.columns[~served], lists.scores[~served] = popular
        table = self._titled(names, lists, titles)
        if not strict:
            table["source"] = np.repeat(np.where(served, "model", "popular"), (lists.columns >= 0).sum(1))
        return table

    def suggest_friends(self, users: Ids | None = None, top_n: int = 10) -> pd.DataFrame:
        """Whom each user might trust, from the social generator, with columns user, rank, friend and score."""
        if self.run.scorer.model.score_friends is None or not self.run.shape.links:
            raise InputError("This run cannot suggest friends: that takes MBSGAN, trained with a trust graph.")
        names, rows = _select(users, self.users, top_n, len(self.users))
        _require_known(names, rows, "users")
        return pd.DataFrame(_columns(names, self.run.scorer.top_friends(rows, top_n), "friend", self.users))

    def predict_ratings(self, pairs: Source) -> pd.DataFrame:
        """A rating on the data's own scale for each (user, item) row, with columns user, item and rating."""
        if not self.run.scorer.head:
            raise InputError("This run cannot predict ratings: that takes MBSGAN, trained on data with ratings.")
        frame = self._read(read_ratings, pairs, rating_column="none", time_column="none")
        user, item = codes(frame["user"], self.users), codes(frame["item"], self.items)
        _require_known(pd.Index(frame["user"]), user, "users")
        _require_known(pd.Index(frame["item"]), item, "items")
        ratings = self.run.scorer.ratings(user, item)
        return pd.DataFrame({"user": self.users[user], "item": self.items[item], "rating": ratings})

    def evaluate(
        self, test: Source, cutoffs: Sequence[int] = CUTOFFS, popularity_penalty: float = 0.0
    ) -> dict[str, Any]:
        """Figures on rows that the model has not learnt from, as under "test" in metrics.json."""
        if not cutoffs or min(cutoffs) < 1:
            raise InputError(f"Cut-offs must be at least 1, not {list(cutoffs)}.")
        frame, scorer = self._read(read_ratings, test), self.run.scorer
        named = frame["user"].cat.categories
        report_unknown(named[codes(named, self.users) < 0], "users, left out of the figures", strict=False)
        rated = "rating" in frame
        rows = encode_test(frame, self.users, self.items, self.run.config.data.min_rating if rated else -math.inf)
        if learnt := np.isin(pair_keys(rows.user, rows.item), pair_keys(scorer.seen.user, scorer.seen.item)).sum():
            raise InputError(
                f"The model has learnt from {learnt:,} rows of {frame.attrs['source']}, so they are no test."
            )
        report = Evaluator(scorer.seen, rows).report(
            scorer if rated else replace(scorer, head={}), cutoffs, popularity_penalty
        )
        if not report.figures:
            raise InputError(f"{frame.attrs['source']} has no positive row of a known user.")
        return report.figures

    def save(self, folder: str | Path) -> None:
        """Writes a self-contained run folder. A folder that holds anything else is refused."""
        with claim(Path(folder), self.run.manifest):
            if (
                not is_finished(Path(folder))
                or read_run(Path(folder)).manifest["epochs"] != self.run.manifest["epochs"]
            ):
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
        as_trained, usual = replace(self.run.config.data, split="random", **changes), DataSettings(**changes)
        try:
            return reader(source, as_trained)
        except InputError:
            return reader(source, usual)

    def _offset(self, allow: Ids | None, deny: Ids | None, penalty: float, strict: bool) -> np.ndarray | None:
        if not math.isfinite(penalty):
            raise InputError(f"popularity_penalty must be a finite number, not {penalty}.")
        offset = self.run.scorer.penalty(penalty)
        for name, ids, barred_if_listed in (("allow", allow, False), ("deny", deny, True)):
            if ids is not None:
                found = codes(index := _index(ids), self.items)
                report_unknown(index[found < 0], f"items in the {name} list", strict)
                listed = np.isin(np.arange(len(self.items)), found)
                offset = np.where(listed == barred_if_listed, -np.inf, 0 if offset is None else offset).astype(
                    np.float32
                )
        return offset

    def _titled(self, names: pd.Index, lists: Lists, titles: Source | None) -> pd.DataFrame:
        columns, by_code = _columns(names, lists, "item", self.items), self.run.titles
        if titles is not None:
            by_code = load_titles(self.run.config.data, titles).reindex(self.items.astype(str))  # type: ignore[union-attr]
        if by_code is not None:
            columns["title"] = by_code.array.take(lists.columns[lists.columns >= 0])
        return pd.DataFrame(columns, copy=False)


def _is_strict(choice: str) -> bool:
    if choice not in ("error", "popular"):
        raise unknown("choice for unknown ids", choice, ("error", "popular"))
    return choice == "error"


def _index(ids: Ids) -> pd.Index:
    """Distinct ids, in the order given."""
    values = [ids] if isinstance(ids, str | int | np.integer) else list(ids)
    return pd.Index(list(dict.fromkeys(map(str, values))), dtype=str)


def _select(users: Ids | None, ids: pd.Index, top_n: int, width: int) -> tuple[pd.Index, np.ndarray]:
    """The users asked for, and their positions in `ids` or -1."""
    if users is None:
        names, rows = ids, np.arange(len(ids))
    else:
        rows = codes(names := _index(users), ids)
        names = ids[rows] if (rows >= 0).all() else names
    if top_n < 1:
        raise InputError(f"top_n must be at least 1, not {top_n}.")
    if len(rows) * min(top_n, width) > MOST_ROWS:
        raise InputError(f"That would be over {MOST_ROWS:,} rows. Ask for fewer users at a time, or a lower top_n.")
    return names, rows


def _require_known(names: pd.Index, found: np.ndarray, kind: str) -> None:
    if len(missing := names[found < 0].unique()):
        raise InputError(f"Unknown {kind} ({len(missing):,}), such as {str(missing[0])!r}.")


def _columns(names: pd.Index, lists: Lists, kind: str, vocabulary: pd.Index) -> dict[str, Any]:
    row, place = np.nonzero(lists.columns >= 0)
    listed = vocabulary.array.take(lists.columns[row, place])
    return {"user": names.array.take(row), "rank": place + 1, kind: listed, "score": lists.scores[row, place]}
