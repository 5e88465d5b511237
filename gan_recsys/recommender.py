"""A trained model, in the user's own ids."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from common import errors
from common.data import similar
from common.data.events import RawEvents
from common.data.ids import Vocabulary
from common.data.interactions import merge
from common.data.loading import load_titles
from common.data.ragged import gather
from common.data.reading.events import read_later_events
from common.data.reading.formats import Source
from common.data.reading.side_files import read_trust
from common.errors import InputError
from common.evaluation.evaluator import CUTOFFS, Evaluator
from common.evaluation.ranking import Audience
from common.training.folder import claim
from gan_recsys import models, storage
from gan_recsys.audience import describe, events_of, is_informative, of_plain_lists
from gan_recsys.explaining import effects
from gan_recsys.exporting import Exported, export
from gan_recsys.output import check_empty, write_table
from gan_recsys.run import Run, titles_by_code
from gan_recsys.selection import Ids, as_table, check_length, find, item_offset, listed, report_unknown, spelt_as_known

History = Source | Mapping[Any, Any]

_UNKNOWN = ("error", "popular")
_SAMPLES = 3  # ids that a model's description shows


def load(folder: str | Path, model: Any = None) -> "Recommender":
    """The model in a finished run folder. For a run of your own model, `model` is its module or its file."""
    return Recommender(storage.read_run(Path(folder), model), Path(folder))


class Recommender:
    """What `fit` and `load` return."""

    def __init__(self, run: Run, folder: Path | None = None) -> None:
        self.run, self.folder = run, folder
        self._pages: dict[tuple[int, bytes], pd.DataFrame] = {}  # of the last request, since any page takes them all

    def __repr__(self) -> str:
        """Shows some ids and the range of the ratings, by which columns in the wrong order stand out."""
        users, items = (", ".join(repr(str(name)[:20]) for name in ids[:_SAMPLES]) for ids in (self.users, self.items))
        low, high = self.run.scorer.rating_range
        scale = f"{'counts' if self.run.events.counts else 'ratings'} from {low:g} to {high:g}"
        scale = scale if self.run.events.value is not None and low <= high else "no ratings"
        return (
            f"<Recommender: {self.run.config.model_name}; {len(self.users):,} users such as {users}; "
            f"{len(self.items):,} items such as {items}; {scale}>"
        )

    @property
    def users(self) -> pd.Index:
        return self.run.users.ids

    @property
    def items(self) -> pd.Index:
        return self.run.items.ids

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
        history: History | None = None,
        friends: Source | None = None,
        allow: Ids | None = None,
        deny: Ids | None = None,
        popularity_penalty: float = 0.0,
        unknown: str = "error",
        titles: Source | None = None,
    ) -> pd.DataFrame:
        """Top-N lists, with columns user, rank, item and score. A user never gets an item they have seen.

        Args:
            users: Whom to serve: an id, a collection of ids, a DataFrame or a path. By default, the users in `history`
                and `friends`, or else all known users.
            top_n: The most rows for a user. There are fewer if fewer items are eligible.
            history: Rows of new users, or further rows of known ones, in any form that `fit` reads. Or each user's
                item ids, oldest first, as in {"visitor": [260, 1196]}.
            friends: Whom those users trust, for social models.
            allow: The only items that may be listed, in any form that `users` takes.
            deny: Items never to list, likewise.
            popularity_penalty: Favours the long tail, alike for every model. Try 0.1 to 0.5.
            unknown: "error" refuses ids that the model has not met. "popular" skips such items with a warning, gives
                such users the most popular items, and adds a column `source` that says "model" or "popular".
            titles: A title for each item id, in place of those stored with the run. Titles add a column `title`.
        """
        if unknown not in _UNKNOWN:
            raise errors.unknown("choice for unknown ids", unknown, _UNKNOWN)
        run, strict = self.run, unknown == "error"
        names, audience, rows, served = self._audience(users, history, friends, strict)
        check_length(top_n, len(rows), len(run.items))
        offset = item_offset(run, allow, deny, popularity_penalty, strict)
        lists = run.scorer.top(rows, top_n, audience, offset)
        if not served.all():
            lists.columns[~served], lists.scores[~served] = run.scorer.most_popular(
                rows[~served], top_n, audience, offset
            )
        by_code = run.titles if titles is None else titles_by_code(load_titles(run.config.data, titles), run.items)
        table = as_table(names, lists, "item", self.items, by_code)
        if not strict:
            table["source"] = np.repeat(np.where(served, "model", "popular"), (lists.columns >= 0).sum(1))
        return table

    def similar_items(
        self, items: Ids | None = None, top_n: int = 10, *, allow: Ids | None = None, deny: Ids | None = None
    ) -> pd.DataFrame:
        """What users hold with each of `items`, or with every item, in columns item, rank, similar and score.

        They are counted from the run's rows, so all models give the same. The arguments are as in `recommend`.
        """
        run = self.run
        check_length(top_n, len(run.items), len(run.items))
        asked = (
            np.arange(len(run.items))
            if items is None
            else find(listed(run, items, "item"), run.items, "items", remedy="")
        )
        offset = item_offset(run, allow, deny, 0, strict=True)
        is_eligible = np.ones(len(run.items), bool) if offset is None else offset == 0
        if (key := (top_n, is_eligible.tobytes())) not in self._pages:
            self._pages = {key: similar.pages(run.scorer.data.positives, top_n, is_eligible)}
        first, last = (
            self._pages[key]["item"].searchsorted(pd.unique(asked).astype(np.int32), side) for side in ("left", "right")
        )
        coded = self._pages[key].take(gather(first, last - first)).reset_index(drop=True)
        table = coded.assign(item=self.items[coded["item"]], similar=self.items[coded["similar"]])
        return table if run.titles is None else table.assign(title=run.titles.array.take(coded["similar"]))

    def explain(self, user: Any, item: Any, top_n: int = 5, *, history: History | None = None) -> pd.DataFrame:
        """The items of the user's history that most raise this item's score, with columns because and effect.

        An effect is how far the score falls without that one item. `history` is as in `recommend`.
        """
        run, rows = self.run, self._history(history)
        self._check_serves(with_friends=False)
        check_length(top_n, 1, len(run.items))
        name, (code,) = self._known([user])
        events = events_of(run, Vocabulary(name), rows, strict=True)
        report_unknown(name[[code < 0 and not len(events)]], "user", remedy="")
        (target,) = find(listed(run, [item], "item"), run.items, "item", remedy="")
        held, effect = effects(run, events, code, target)
        best = np.argsort(-effect, kind="stable")[: min(top_n, np.sum(effect > 0))]
        table = pd.DataFrame({"because": self.items[held[best]], "effect": effect[best]})
        return table if run.titles is None else table.assign(title=run.titles.array.take(held[best]))

    def export_vectors(self, folder: str | Path | None = None) -> Exported:
        """Every user's and item's vector, which a new or empty `folder` gets as users.parquet and items.parquet."""
        if folder is None:
            return export(self.run)
        if inside := storage.holds(Path(folder).resolve() / "users.parquet"):
            raise InputError(f"{folder} lies in {inside}, which holds a stored model. Choose another folder.")
        check_empty(Path(folder))
        exported = export(self.run)
        write_table(exported.users, Path(folder) / "users.parquet")
        write_table(exported.items, Path(folder) / "items.parquet")
        return exported

    def suggest_friends(self, users: Ids | None = None, top_n: int = 10) -> pd.DataFrame:
        """Whom each user might trust, from the social generator, with columns user, rank, friend and score."""
        if self.run.scorer.scoring.score_friends is None or not self.run.shape.links:
            raise InputError("This run cannot suggest friends: that takes MBSGAN's social game and a trust graph.")
        names, rows = self._known(users)
        report_unknown(names[rows < 0], "users", remedy="")
        check_length(top_n, len(rows), len(self.users))
        return as_table(names, self.run.scorer.top_friends(rows, top_n), "friend", self.users)

    def predict_ratings(self, pairs: Source) -> pd.DataFrame:
        """A rating on the data's own scale for each (user, item) row, with columns user, item and rating."""
        if not self.run.scorer.head:
            raise InputError("This run cannot predict ratings: that takes mbsgan, gnndsr or light_social, and ratings.")
        rows = self._read(pairs, "pairs", rating_column="none", time_column="none", event_column="none")
        user = find(rows.user.categories, self.run.users, "users", remedy="")[rows.user.codes]
        item = find(rows.item.categories, self.run.items, "items", remedy="")[rows.item.codes]
        ratings = self.run.scorer.ratings(user, item)
        return pd.DataFrame({"user": self.users[user], "item": self.items[item], "rating": ratings})

    def evaluate(
        self, test: Source, cutoffs: Sequence[int] = CUTOFFS, popularity_penalty: float = 0.0
    ) -> dict[str, Any]:
        """Figures on the pairs of `test` that the model has not learnt from, as under "test" in metrics.json."""
        check_length(min(cutoffs, default=0), len(self.users), len(self.items))
        run, events = self.run, self._read(test, "test")
        find(events.user.categories, run.users, "users, left out of the figures", strict=False)
        later = events.encode_test(run.users, run.items)
        if run.config.data.repeats and later.time is not None and run.events.time is not None:
            later = later.select(
                later.time > run.events.time.max()
            )  # a repeat may be a hit, but the same event may not
        pairs = merge(later, run.config.data)
        new = pairs if run.config.data.repeats else pairs.without(run.scorer.seen)
        if len(pairs) and not len(new):
            raise InputError(f"The model has learnt from every pair of {events.source}, so they cannot test it.")
        figures = Evaluator(run.scorer.seen, new).report(run.scorer, cutoffs, popularity_penalty).figures
        if not figures:
            raise InputError(f"{events.source} has no positive row of a known user with an item that is new to them.")
        return figures | {"repeated_rows": len(pairs) - len(new)}

    def save(self, folder: str | Path) -> None:
        """Writes a self-contained run folder. A folder that holds anything else is refused."""
        folder = Path(folder)
        if folder.is_dir() and storage.is_migrated(self.run, folder):
            return
        with claim(folder, self.run.manifest):
            if storage.finished_epochs(folder) != self.run.manifest["epochs"]:
                storage.write_run(self.run, folder)

    def _known(self, users: Ids | None) -> tuple[pd.Index, np.ndarray]:
        """The users asked for, or else all, and their codes or -1."""
        if users is None:
            return self.users, np.arange(len(self.users))
        return spelt_as_known(listed(self.run, users, "user"), self.run.users)

    def _audience(
        self, users: Ids | None, history: History | None, friends: Source | None, strict: bool
    ) -> tuple[pd.Index, Audience, np.ndarray, np.ndarray]:
        """The users of a request, an audience, their rows in it, and whether the model can serve each."""
        run, described = self.run, Vocabulary(self.users[:0])
        if history is not None or friends is not None:
            self._check_serves(friends is not None)
        events = self._history(history)
        links = None if friends is None else read_trust(friends, run.config.data, is_later=True)
        for source in (source for source in (events, links) if source is not None):
            described = described.extended(source.user.categories)
        is_described = events is not None or links is not None
        names, codes = self._known(described.ids if users is None and is_described else users)
        if not len(described) and (codes >= 0).all():
            return names, run.scorer.audience, codes, codes >= 0
        is_stranger = (codes < 0) & (described.codes(names) < 0)
        report_unknown(names[is_stranger], "users", strict)
        audience = describe(run, Vocabulary(names), events, links, strict)
        served = is_informative(audience.query, len(run.users))[: len(names)]
        report_unknown(names[~served & ~is_stranger], "users with no positive item or friend", strict)
        return names, audience, np.arange(len(names)), served

    def _check_serves(self, with_friends: bool) -> None:
        name = self.run.config.model_name
        if not self.run.scorer.scoring.serves_new_users:
            raise InputError(f"This {name} model cannot serve users from a history. Train it again with their rows.")
        if with_friends and not (models.is_social(self.run.config) and self.run.shape.links):
            raise InputError(f"This {name} model was trained with no trust graph, so it cannot use friends.")

    def _history(self, history: History | None) -> RawEvents | None:
        if isinstance(history, Mapping):
            return of_plain_lists(history)
        return None if history is None else self._read(history, "history")

    def _read(self, source: Source, what: str, **changes: Any) -> RawEvents:
        return read_later_events(source, replace(self.run.config.data, **changes), self.run.form, what)
