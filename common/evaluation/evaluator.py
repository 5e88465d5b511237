"""A trained model's figures on held-out rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from common.data.interactions import Interactions
from common.evaluation import metrics
from common.evaluation.ranking import Audience
from common.evaluation.ratings import errors, fit_biases
from common.evaluation.scorer import Scorer

CUTOFFS = (3, 5, 10, 20)
_ACTIVITY = {"1-5": (1, 5), "6-20": (6, 20), "21-100": (21, 100), "over 100": (101, np.inf)}


class Report(NamedTuple):
    figures: dict[str, Any]  # a section of metrics.json; empty if no user can be judged
    by_user: list[float]  # each judged user's NDCG@20, in the order of their codes


class Evaluator:
    """Judges lists for the users who have both a seen row and a held-out positive."""

    def __init__(self, seen: Interactions, held_out: Interactions, most_users: int | None = None) -> None:
        relevant = held_out.positives().matrix()
        activity = np.bincount(seen.user, minlength=seen.shape[0])
        users = np.flatnonzero((activity > 0) & (np.diff(relevant.indptr) > 0))
        self.users = np.sort(np.random.default_rng(0).permutation(users)[:most_users])
        self._held_out, self._relevant, self._activity = held_out, relevant[self.users], activity[self.users]

    def per_user(self, lists: np.ndarray, cutoffs: Sequence[int] = CUTOFFS) -> pd.DataFrame:
        """Accuracy by user code, in columns such as "ndcg@5"."""
        hits, relevant = metrics.find_hits(lists, self._relevant), np.diff(self._relevant.indptr)
        columns = {
            f"{name}@{k}": values for k in cutoffs for name, values in metrics.accuracy(hits, relevant, k).items()
        }
        return pd.DataFrame(columns, self.users)

    def ndcg(self, scorer: Scorer) -> float:
        """NDCG@20, by which epochs, settings and models are chosen."""
        return float(self.by_user(scorer).mean())

    def by_user(self, scorer: Scorer) -> np.ndarray:
        """Each user's NDCG@20."""
        return self.per_user(scorer.top(self.users, 20).columns, [20])["ndcg@20"].to_numpy()

    def report(self, scorer: Scorer, cutoffs: Sequence[int] = CUTOFFS, penalty: float = 0.0) -> Report:
        """Every figure and what it rests on, beside those of the simplest rivals."""
        if not len(self.users):
            return Report({}, [])
        lists = scorer.top(self.users, max(20, *cutoffs), offset=scorer.penalty(penalty)).columns
        figures = self._beside_rivals(scorer, lists, cutoffs, None)
        figures["by_activity"] = self.by_activity(self.per_user(lists, cutoffs), scorer.data.trust)
        figures |= self.rating_errors(scorer) if scorer.head and len(self._held_out.rated()) else {}
        return Report(figures, self.per_user(lists, [20])["ndcg@20"].round(6).tolist())

    def beside_rivals(self, scorer: Scorer, audience: Audience) -> dict[str, Any]:
        """The main figures of users who are described by an audience."""
        if not len(self.users):
            return {}
        return self._beside_rivals(scorer, scorer.top(self.users, max(CUTOFFS), audience).columns, CUTOFFS, audience)

    def _beside_rivals(
        self, scorer: Scorer, lists: np.ndarray, cutoffs: Sequence[int], audience: Audience | None
    ) -> dict[str, Any]:
        in_tail = metrics.long_tail(scorer.popularity, self._relevant.shape[1])
        figures: dict[str, Any] = {
            "users": len(self.users),
            "tail_users": int(np.count_nonzero(self._relevant @ in_tail)),
        }
        figures |= self.summary(lists, scorer.popularity, cutoffs)
        rivals = {"generator": scorer.generator_alone} if scorer.correction else {}
        rivals |= {"most_popular": scorer.most_popular} | (
            {"trending": scorer.trending} if scorer.data.has_times else {}
        )
        for name, rival in rivals.items():
            figures[name] = self.summary(rival(self.users, max(cutoffs), audience).columns, scorer.popularity, cutoffs)
        return figures

    def summary(self, lists: np.ndarray, popularity: np.ndarray, cutoffs: Sequence[int]) -> dict[str, float]:
        summary, hits = self.per_user(lists, cutoffs).mean().to_dict(), metrics.find_hits(lists, self._relevant)
        for k in cutoffs:
            summary |= {f"{name}@{k}": value for name, value in metrics.exposure(lists[:, :k], popularity).items()}
            summary[f"tail_recall@{k}"] = metrics.tail_recall(lists[:, :k], hits[:, :k], self._relevant, popularity)
        return summary

    def by_activity(self, per_user: pd.DataFrame, trust: sparse.csr_array) -> dict[str, dict[str, float]]:
        groups = {name: (low <= self._activity) & (self._activity <= high) for name, (low, high) in _ACTIVITY.items()}
        groups["1-5 with a friend"] = groups["1-5"] & (np.diff(trust.indptr)[self.users] > 0)
        return {
            name: {"users": int(members.sum()), **per_user[members].mean().to_dict()}
            for name, members in groups.items()
            if members.any()
        }

    def rating_errors(self, scorer: Scorer) -> dict[str, Any]:
        """Over every rated held-out row. An item that training never saw is left to the biases by both predictors."""
        rows = self._held_out.rated()
        baseline = scorer.on_scale(fit_biases(scorer.seen.rated()).predict(rows.user, rows.item))
        predicted, known = baseline.copy(), rows.item < scorer.seen.shape[1]
        predicted[known] = scorer.ratings(rows.user[known], rows.item[known])
        return errors(predicted, rows.rating) | {"rated_rows": len(rows), "bias_only": errors(baseline, rows.rating)}
