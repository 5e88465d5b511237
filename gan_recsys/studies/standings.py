"""A comparison's runs, summed up by model."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from common.errors import InputError
from common.evaluation.statistics import FEWEST_USERS, SIGNIFICANT, paired_p_values
from common.evaluation.summary import labelled
from gan_recsys.studies.comparing import Comparison
from gan_recsys.studies.outcomes import DECIDING, Outcome

VALIDATION = "validation ndcg@20"
SECONDS = "fit seconds"
P_VALUE = "p against winner"
_NORMAL_95 = 1.96
COUNTS = ("validation users", "users", "tail_users", "rated_rows", "seeds")  # of what the figures rest on


@dataclass(frozen=True)
class Standings:
    """Tables with a row for each model, from the best on validation rows to the worst."""

    part: str  # the rows that the figures come from: "test" if there are any, or else "validation"
    columns: list[str]  # the figures that were asked for
    mean: pd.DataFrame
    spread: pd.DataFrame  # the standard deviation over seeds; missing for a single seed
    by_user: dict[str, pd.DataFrame]  # each user's figures, as the mean over seeds
    by_activity: pd.DataFrame  # mean NDCG@20
    users_by_activity: pd.Series
    curves: dict[str, pd.Series]  # validation NDCG@20 by epoch, of each model's first seed
    leader: Outcome  # the leading model's best run on validation rows
    level: list[str]  # the other models that the validation rows cannot tell from it
    failures: dict[str, str]
    names: pd.DataFrame  # the two parts of each label: the "model" as it was given, and its "variant"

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

        def by_user(rows: str) -> dict[str, pd.DataFrame]:
            judged = {name: group for name, group in members.items() if rows in group[0].by_user}
            return {name: sum(run.by_user[rows] for run in group) / len(group) for name, group in judged.items()}

        def p_values(rows: str) -> dict[str, float]:
            return _p_values(by_user(rows), DECIDING, mean.index[0])

        reports = pd.DataFrame([_counts(outcome, part) for outcome in outcomes], labels).groupby("model").max()
        mean = mean.join(reports).assign(**{P_VALUE: pd.Series(p_values(part), dtype=float), "seeds": runs.size()})
        enough = mean["validation users"].iloc[0] >= FEWEST_USERS
        level = [name for name, p in p_values("validation").items() if p >= SIGNIFICANT or not enough]
        sizes = {
            name: own["users"] for outcome in outcomes for name, own in outcome.metrics[part]["by_activity"].items()
        }
        groups = [
            {name: own["ndcg@20"] for name, own in outcome.metrics[part]["by_activity"].items()} for outcome in outcomes
        ]
        curves = {name: group[0].curves.get("validation/ndcg@20") for name, group in members.items()}
        return cls(
            part,
            comparison.figures.columns,
            mean,
            runs.std().loc[mean.index],
            by_user(part),
            pd.DataFrame(groups, labels).groupby("model").mean().loc[mean.index],
            pd.Series(sizes),
            {name: curve.dropna() for name, curve in curves.items() if curve is not None},
            max(members[mean.index[0]], key=lambda outcome: outcome.metrics["validation"]["ndcg@20"]),
            level,
            comparison.failures,
            pd.DataFrame([_name(group[0]) for group in members.values()], mean.index),
        )

    @property
    def has_winner(self) -> bool:
        return self.mean[VALIDATION].count() > 1 and not self.level

    def is_clearly_best(self, model: str, column: str) -> bool:
        """Whether it leads every other model in this figure by more than chance."""
        if column not in self.by_user[model] or len(self.by_user[model]) < FEWEST_USERS or len(self.mean) < 2:
            return False
        is_best = self.mean[column].idxmax() == model
        return is_best and max(_p_values(self.by_user, column, model).values()) < SIGNIFICANT

    def intervals(self) -> pd.Series:
        """Half the width of each model's 95% interval of NDCG@20, over the choice of users."""
        return pd.Series({name: _NORMAL_95 * table[DECIDING].sem() for name, table in self.by_user.items()})

    def users(self) -> pd.DataFrame:
        """Each user's figures, for a CSV file."""
        shown = {
            name: table.filter([*dict.fromkeys([*self.columns, DECIDING])]) for name, table in self.by_user.items()
        }
        return self._named(pd.concat(shown, names=["model", "user"]).reset_index("user"))

    def verdict(self, with_folder: bool = True) -> str:
        """Names a winner only if it beats every other model by more than chance."""
        name, users = label(self.leader), self.leader.metrics["validation"]["users"]
        if self.has_winner:
            text = f"The winner on validation rows is {name}, over {users:,} users."
        elif self.level:
            text = (
                f"No winner: {name} leads, but {users:,} validation users cannot tell it from {', '.join(self.level)}."
            )
        else:
            text = f"No winner: {name} had no rival on validation rows. Its figures there are over {users:,} users."
        for other in self.mean.index[self.mean[VALIDATION].isna()]:
            is_level = self.mean.at[other, P_VALUE] >= SIGNIFICANT or len(self.by_user[other]) < FEWEST_USERS
            is_ahead = self.mean.at[other, DECIDING] > self.mean.at[name, DECIDING]
            relation = "level with" if is_level else "ahead of" if is_ahead else "behind"
            text += f" On test rows, {other} is {relation} {name}."
        return f"{text} The best run of {name} is {self.leader.folder}" if with_folder else text

    def cells(self, columns: list[str], plus_minus: str = " ± ") -> pd.DataFrame:
        """The columns that exist, as text: the mean and, with several seeds, the spread."""

        def cell(model: str, column: str) -> str:
            mean, spread = self.mean.at[model, column], self.spread.get(column, {}).get(model, np.nan)
            form = {SECONDS: ".1f", P_VALUE: ".2g", **dict.fromkeys(COUNTS, ",.0f")}.get(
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
        users = {f"users, training rows {group}": count for group, count in self.users_by_activity.items()}
        return self._named(pd.concat([self.mean, self.spread.add_suffix(" sd"), activity], axis=1).assign(**users))

    def _named(self, table: pd.DataFrame) -> pd.DataFrame:
        return pd.concat([part.reset_index(drop=True) for part in (self.names.loc[table.index], table)], axis=1)


def label(outcome: Outcome) -> str:
    return labelled(outcome.entry, outcome.metrics["protocol"])


def _name(outcome: Outcome) -> dict[str, str]:
    return {"model": outcome.entry, "variant": outcome.metrics["protocol"].get("variant", "")}


def _p_values(by_user: dict[str, pd.DataFrame], column: str, leader: str) -> dict[str, float]:
    return paired_p_values({name: table[column].to_numpy() for name, table in by_user.items()}, leader)


def _counts(outcome: Outcome, part: str) -> dict[str, int]:
    report = outcome.metrics[part] | dict(outcome.extra)
    report["validation users"] = outcome.metrics.get("validation", {}).get("users", 0)
    return {name: report[name] for name in COUNTS if name in report}


def _figures(outcome: Outcome, part: str) -> dict[str, float]:
    figures = {**outcome.metrics[part], **outcome.extra}
    return {
        VALIDATION: outcome.metrics.get("validation", {}).get(DECIDING, np.nan),
        **{name: value for name, value in figures.items() if isinstance(value, float)},
        SECONDS: outcome.metrics.get("fit_seconds", np.nan),
    }
