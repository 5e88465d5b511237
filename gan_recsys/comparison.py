"""Comparing models from Python."""

import logging
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from common.data.reading.formats import Source
from gan_recsys.studies.outcomes import USUAL_FIGURES, Figures

_log = logging.getLogger(__name__)


def compare(
    ratings: Source | None = None,
    models: Sequence[Any] | None = None,
    *,
    trust: Source | None = None,
    test: Source | None = None,
    preset: str = "custom",
    settings: Mapping[str, Any] | None = None,
    seeds: Sequence[int] = (0, 1, 2),
    trials: int = 0,
    metrics: Sequence[str] = USUAL_FIGURES.metrics,
    cutoffs: Sequence[int] = USUAL_FIGURES.cutoffs,
    workdir: str | Path | None = None,
) -> pd.DataFrame:
    """Trains each model with each seed on one split, and returns the rows of results.csv.

    The table's `attrs` hold the "verdict", and the reasons of any "failures". Other arguments are as in `fit`.

    Args:
        models: Each an entry as in `launch.compare --models`, or a module that defines a model. By default, FMGAN
            and the rivals that suit the data.
        trials: If above 0, each model is first tuned with this budget.
        metrics: Those for the report: any of ndcg, precision, recall, mrr and hit_rate.
        cutoffs: The lengths of list to judge.
        workdir: A folder for the runs and the report, from which the same call resumes. By default nothing is kept.
    """
    from gan_recsys.studies import comparing, report, standings  # these import Matplotlib and Optuna, slowly

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(workdir or scratch)
        sources: dict[str, Any] = {"ratings": ratings, "trust": trust, "test": test}
        report.reserve(folder)
        result = standings.Standings.of(
            comparing.compare(
                models, preset, settings or {}, seeds, folder, trials, figures=Figures(metrics, cutoffs), **sources
            )
        )
        if workdir:
            report.write_report(result, f"Models compared on {preset}", folder)
    table = result.flat()
    table.attrs = {"verdict": result.verdict(with_folder=bool(workdir)), "failures": result.failures}
    _log.info(table.attrs["verdict"])
    return table
