"""Measuring one cell. What the tables need of its runs is kept in one small file."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import pandas as pd

from benchmarks.results.data_sets import SETS
from benchmarks.results.plan import EASE_TRIAL_SIZE, LARGE, Cell
from common.data.loading import load_dataset
from common.errors import InputError
from common.files import write_json
from gan_recsys.configuration import model_config
from gan_recsys.fitting import fit_dataset
from gan_recsys.studies.comparing import compare
from gan_recsys.studies.outcomes import LISTS, USUAL_FIGURES, Outcome, outcome_of_run
from gan_recsys.studies.tuning import tune

_ACCURACY = ("ndcg@3", "ndcg@5", "ndcg@10", "ndcg@20", "recall@20")
_TESTED = ("ndcg@10", "ndcg@20")
_FIGURES = (*_ACCURACY, "coverage@20", "mae", "rmse", "users", "p")


def path_of(cell: Cell, folder: Path) -> Path:
    return folder / "cells" / f"{cell.set}-{hashlib.sha256(json.dumps(cell).encode()).hexdigest()[:12]}.json"


def measure(cell: Cell, folder: Path) -> None:
    """Runs of the same code that `folder` has are not repeated."""
    outcomes = (
        _large_ease(cell, folder)
        if cell.entry == "ease" and cell.trials and cell.set in LARGE
        else _compared(cell, folder)
    )
    runs = pd.DataFrame([_figures(outcome.metrics) for outcome in outcomes])
    about = {
        "variant": outcomes[0].metrics["protocol"].get("variant", ""),
        "trials": cell.trials,
        "seeds": len(runs),
        "device": jax.devices()[0].device_kind,
        "ndcg@20 sd": runs["ndcg@20"].std() if len(runs) > 1 else None,
    }
    by_user = (
        pd.concat(outcome.by_user["test"][list(_TESTED)] for outcome in outcomes).groupby(level=0, sort=False).mean()
    )
    path_of(cell, folder).parent.mkdir(parents=True, exist_ok=True)
    content = {"figures": about | runs.mean().to_dict(), "by_user": by_user.round(5).to_dict("list")}
    write_json(path_of(cell, folder), content, None)


def _compared(cell: Cell, folder: Path) -> list[Outcome]:
    data_set = SETS[cell.set]
    ratings, overrides = data_set.ratings and data_set.ratings(), data_set.overrides | dict(cell.data)
    entries = [cell.entry, "itempop"] if cell.entry.startswith(LISTS) else [cell.entry]  # lists cannot stand alone
    result = compare(entries, data_set.preset, overrides, cell.seeds, folder, cell.trials, ratings=ratings)
    if result.failures:
        raise InputError(f"{cell.set}: {result.failures}")
    return [outcome for outcome in result.outcomes if outcome.entry == cell.entry]


def _large_ease(cell: Cell, folder: Path) -> list[Outcome]:
    """An exact solve takes minutes, so the trials are capped, and the one exact solve is on all the known rows."""
    config = model_config("ease", SETS[cell.set].preset, {"model.max_size": EASE_TRIAL_SIZE})
    tuned = tune(config, load_dataset(config.data, social=False), cell.trials, folder / "tuning", subfolder=True)[0]
    exact = replace(tuned, model=replace(tuned.model, max_size=None), data=replace(tuned.data, validation_fraction=0))
    dataset = load_dataset(exact.data, social=False)
    return [outcome_of_run("ease", fit_dataset(exact, dataset), dataset, USUAL_FIGURES, {})]


def _figures(metrics: dict[str, Any]) -> dict[str, float]:
    test, friends = metrics["test"], metrics.get("friends", {})
    parts = {"": test, "generator ": test.get("generator", test), "friends ": friends}
    parts |= {f"{name} ": test[name] for name in ("most_popular", "bias_only") if name in test}
    parts |= {f"{name} ": report for name, report in friends.items() if isinstance(report, dict)}
    figures = {prefix + name: part[name] for prefix, part in parts.items() for name in _FIGURES if name in part}
    return figures | ({"validation ndcg@20": metrics["validation"]["ndcg@20"]} if "validation" in metrics else {})
