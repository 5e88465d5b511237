"""A run's figures as text."""

from typing import Any

import pandas as pd

_ACCURACY = ("ndcg@3", "ndcg@5", "ndcg@20", "precision@5", "recall@20", "mrr@20")
_EXPOSURE = ("coverage@20", "gini@20", "popularity@20", "tail_recall@20")


def summary(metrics: dict[str, Any]) -> str:
    """The main figures of metrics.json, each beside that of the simplest rival."""
    protocol = metrics["protocol"]
    name = protocol["model"] + " (a blend with EASE)" * (protocol["model"] == "blend")
    lines = [f"\n{name} on {protocol['data']}{' (synthetic data)' * (protocol['data'] == 'demo')}"]
    reports = {part: metrics[part] for part in ("validation", "test") if part in metrics}
    if not reports:
        return "\n".join([*lines, "No rows were held out, so there are no figures."])
    columns = {}
    for part, report in reports.items():
        columns[part, protocol["model"]] = report
        columns[part, "most popular"] = report["most_popular"]
    lines.append(_table(pd.DataFrame(columns).loc[[*_ACCURACY, *_EXPOSURE]].astype(float)))
    part, report = list(reports.items())[-1]
    activity = pd.DataFrame(report["by_activity"]).T[["users", "ndcg@5", "ndcg@20"]].astype({"users": int})
    lines += [f"\n{part.capitalize()} figures by the user's number of training rows", _table(activity)]
    if "rmse" in report:
        ratings = pd.DataFrame({protocol["model"]: report, "biases only": report["bias_only"]}).loc[["mae", "rmse"]]
        lines += [f"\n{part.capitalize()} errors of predicted ratings", _table(ratings.astype(float))]
    return "\n".join(lines)


def _table(frame: pd.DataFrame) -> str:
    return frame.to_string(float_format="{:.4f}".format)
