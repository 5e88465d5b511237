"""A run's figures as text."""

from typing import Any

import pandas as pd

from common.evaluation.statistics import FEWEST_USERS

_ACCURACY = ("ndcg@3", "ndcg@5", "ndcg@10", "ndcg@20", "precision@5", "recall@20", "mrr@20")
_EXPOSURE = ("coverage@20", "gini@20", "popularity@20", "tail_recall@20")
_RIVALS = {"generator": "generator alone", "most_popular": "most popular", "trending": "trending list"}
_RIVALS |= {"common_neighbours": "common neighbours", "most_trusted": "most trusted", "trusts_back": "trusts back"}
_FURTHER = {
    "new_users": "users who are new in the test period, served from their first events",
    "friends": "users with a held-out trust link, and the friends suggested to them",
}


def labelled(name: str, protocol: dict[str, Any]) -> str:
    """A model's name for a table."""
    return f"{name} ({protocol['variant']})" if protocol.get("variant") else name


def summary(metrics: dict[str, Any]) -> str:
    """The main figures of metrics.json, each beside that of the simplest rival."""
    protocol = metrics["protocol"]
    name = labelled(protocol["model"], protocol)
    data = "demo (synthetic data)" if protocol["data"] == "demo" else protocol["data"]
    lines = [f"\n{name} on {data}"]
    reports: dict[str, Any] = {part: metrics[part] for part in ("validation", "test") if part in metrics}
    if not reports:
        reason = "An update has no search" if protocol.get("is_update") else "No rows were held out"
        return "\n".join([*lines, f"{reason}, so there are no figures."])
    columns: dict[tuple[str, str], Any] = {}
    for part, report in reports.items():
        heading = f"{part}, {report['users']:,} users"
        columns |= {(heading, model): figures for model, figures in _beside_rivals(protocol["model"], report).items()}
    lines.append(_table(pd.DataFrame(columns).loc[[*_ACCURACY, *_EXPOSURE]].astype(float)))
    part, report = list(reports.items())[-1]
    lines.append(
        f"On {part} rows, tail recall is over the {report['tail_users']:,} users who have a long-tail item there."
    )
    if report["users"] < FEWEST_USERS:
        lines.append(f"With fewer than {FEWEST_USERS} users, these figures are mostly chance.")
    if not protocol["test_rows"]:
        lines.append("There are no test rows. For some, set data.test_fraction or data.test.")
    activity = pd.DataFrame(report["by_activity"]).T[["users", "ndcg@5", "ndcg@20"]].astype({"users": int})
    lines += [f"\n{part.capitalize()} figures by the user's number of training rows", _table(activity)]
    for part, about in _FURTHER.items():
        if further := metrics.get(part):
            table = pd.DataFrame(_beside_rivals(protocol["model"], further)).loc[["ndcg@10", "recall@20"]]
            lines += [f"\n{further['users']:,} {about}", _table(table.astype(float))]
    if "rmse" in report:
        ratings = pd.DataFrame({protocol["model"]: report, "biases only": report["bias_only"]}).loc[["mae", "rmse"]]
        lines += [
            f"\n{part.capitalize()} errors of {report['rated_rows']:,} predicted ratings",
            _table(ratings.astype(float)),
        ]
    return "\n".join(lines)


def _beside_rivals(name: str, report: dict[str, Any]) -> dict[str, Any]:
    return {name: report} | {label: report[key] for key, label in _RIVALS.items() if key in report}


def _table(frame: pd.DataFrame) -> str:
    return frame.to_string(float_format="{:.4f}".format)
