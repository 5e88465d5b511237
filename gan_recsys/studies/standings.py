"""A comparison's runs, summed up by model."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from common.errors import InputError
from common.evaluation.statistics import paired_p_values
from gan_recsys.studies.comparing import Comparison, Outcome

VALIDATION = "validation ndcg@20"
SECONDS = "fit seconds"
P_VALUE = "p against winner"


@dataclass(frozen=True)
class Standings:
    """Tables with a row for each model, from the best on validation rows to the worst."""

    part: str  # the rows that the figures come from: "test" if there are any, or else "validation"
    mean: pd.DataFrame
    spread: pd.DataFrame  # the standard deviation over seeds; missing for a single seed
    by_activity: pd.DataFrame  # mean NDCG@20
    curves: dict[str, pd.Series]  # validation NDCG@20 by epoch, of each model's first seed
    winner: Outcome  # the leading model's best run on validation rows
    failures: dict[str, str]

    @classmethod
    def of(cls, comparison: Comparison) -> Self:
        outcomes = comparison.outcomes
        if not outcomes:
            raise InputError(f"Every run failed. The first: {next(iter(comparison.failures.values()))}")
        part = "test" if "test" in outcomes[0].metrics else "validation"
        labels = pd.Index([label(outcome) for outcome in outcomes], name="model")
        runs = pd.DataFrame([_figures(outcome, part) for outcome in outcomes], labels).groupby("model", sort=False)
        mean = runs.mean().sort_values(VALIDATION, ascending=False, kind="stable")
        members = {name: [outcome for outcome in outcomes if label(outcome) == name] for name in mean.index}
        by_user = {name: np.mean([outcome.by_user for outcome in group], 0) for name, group in members.items()}
        mean = mean.assign(
            **{P_VALUE: pd.Series(paired_p_values(by_user, mean.index[0]), dtype=float), "seeds": runs.size()}
        )
        groups = [
            {name: own["ndcg@20"] for name, own in outcome.metrics[part]["by_activity"].items()} for outcome in outcomes
        ]
        curves = {name: group[0].curves.get("validation/ndcg@20") for name, group in members.items()}
        return cls(
            part,
            mean,
            runs.std().loc[mean.index],
            pd.DataFrame(groups, labels).groupby("model").mean().loc[mean.index],
            {name: curve.dropna() for name, curve in curves.items() if curve is not None},
            max(members[mean.index[0]], key=lambda outcome: outcome.metrics["validation"]["ndcg@20"]),
            comparison.failures,
        )

    def cells(self, columns: list[str], plus_minus: str = " ± ") -> pd.DataFrame:
        """The columns that exist, as text: the mean and, with several seeds, the spread."""

        def cell(model: str, column: str) -> str:
            mean, spread = self.mean.at[model, column], self.spread.get(column, {}).get(model, np.nan)
            form = {SECONDS: ".1f", "seeds": "d", P_VALUE: ".2g"}.get(
                column, ".1f" if "popularity" in column else ".4f"
            )
            return plus_minus.join(format(value, form) for value in (mean, spread) if not np.isnan(value))

        present = [column for column in columns if column in self.mean]
        return pd.DataFrame(
            {column: [cell(model, column) for model in self.mean.index] for column in present}, self.mean.index
        )

    def flat(self) -> pd.DataFrame:
        """Every number, for a CSV file."""
        activity = self.by_activity.add_prefix("ndcg@20, training rows ")
        return pd.concat([self.mean, self.spread.add_suffix(" sd"), activity], axis=1).reset_index()


def label(outcome: Outcome) -> str:
    return outcome.entry + " (a blend with EASE)" * (outcome.metrics["protocol"]["model"] == "blend")


def _figures(outcome: Outcome, part: str) -> dict[str, float]:
    figures = {**outcome.metrics[part], **outcome.extra}
    return {
        VALIDATION: outcome.metrics["validation"]["ndcg@20"],
        **{name: value for name, value in figures.items() if isinstance(value, float)},
        SECONDS: outcome.metrics["fit_seconds"],
    }
