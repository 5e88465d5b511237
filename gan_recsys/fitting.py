"""From data and a config to a trained, evaluated and stored model."""

import logging
import time
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from common.config import Config
from common.data.dataset import Dataset
from common.data.loading import load_dataset, load_titles
from common.data.reading import Source
from common.evaluation.evaluator import CUTOFFS, Evaluator
from common.training import devices
from common.training.folder import claim, default_folder, manifest_of
from common.training.loop import Training, planned_epochs
from common.training.tables import shape_of
from gan_recsys import models
from gan_recsys.configuration import model_config
from gan_recsys.recommender import Recommender
from gan_recsys.run import Run, finished_epochs, read_run, settle, titles_by_code, write_run

_log = logging.getLogger(__name__)


def fit(
    ratings: Source | None = None,
    model: str | Config = "fmgan",
    *,
    trust: Source | None = None,
    test: Source | None = None,
    titles: Source | None = None,
    preset: str = "custom",
    settings: Mapping[str, Any] | None = None,
    workdir: str | Path | None = None,
) -> Recommender:
    """Trains a model on every row that is not a test row.

    Args:
        ratings: A DataFrame, a SciPy sparse matrix (users x items) or a path. By default, the preset's ratings.
        model: "fmgan", "mbsgan" or a baseline's name, or a whole Config in place of `preset` and `settings`.
        trust: Who trusts whom, for social models.
        test: Rows to report test figures on.
        titles: A title for each item id.
        preset: A named data set, "demo", or "custom" for your own data.
        settings: Changes to the preset, such as {"train.epochs": 50, "seed": 1}.
        workdir: A folder to log, checkpoint and save in, and to resume from. By default nothing is written.
    """
    config = model if isinstance(model, Config) else model_config(model, preset, settings)
    if ratings is not None:
        config = replace(config, data=replace(config.data, ratings=""))
    dataset = load_dataset(config.data, social=models.is_social(config), ratings=ratings, trust=trust, test=test)
    return fit_dataset(config, dataset, None if workdir is None else Path(workdir), load_titles(config.data, titles))


def fit_dataset(
    config: Config, dataset: Dataset, folder: Path | None = None, titles: pd.Series | None = None, within: bool = False
) -> Recommender:
    """Trains on a data set that is already split. With `within`, the run takes a folder of its own inside `folder`."""
    shape, titles = shape_of(dataset), titles_by_code(titles, dataset.items)
    model = models.build(config, shape)
    manifest = manifest_of(config, dataset, planned_epochs(model, config))
    if folder and within:
        folder = default_folder(manifest, folder)
    writes_to = folder if devices.is_first_host() else None

    with claim(writes_to, manifest) if writes_to else nullcontext():
        if writes_to:
            _log.info("Run folder: %s", writes_to)
            settle(writes_to)
        devices.wait_for_hosts()
        training = Training(model, dataset, config, folder)
        if not training.resume() and folder and finished_epochs(folder) is not None:
            earlier = read_run(folder)
            if earlier.progress.stopped_early or earlier.manifest["epochs"] == manifest["epochs"]:
                _log.info("This run has finished%s.", ", by early stopping" * earlier.progress.stopped_early)
                return Recommender(earlier, folder)
            training.extend(earlier.scorer.params, earlier.progress)
        devices.wait_for_hosts()

        start = time.perf_counter()
        scorer, progress = training.finish(), training.progress
        protocol = dataset.protocol | {
            "model": config.model_name,
            "seed": config.seed,
            "ranked": "all items that the user has not seen",
            "cutoffs": list(CUTOFFS),
            "best_epoch": progress.best_epoch,
            "epochs": progress.epoch,
        }
        seconds = round(training.resumed_seconds + time.perf_counter() - start, 2)
        test = Evaluator(dataset.known, dataset.test).report(scorer, rated=dataset.protocol["test_has_ratings"])
        reports = {"validation": progress.validation, "test": test.figures}
        metrics: dict[str, Any] = {name: report for name, report in reports.items() if report}
        metrics |= {"protocol": protocol, "fit_seconds": seconds}
        run = Run(
            config, manifest, shape, dataset.users, dataset.items, titles, scorer, progress, metrics, test.by_user
        )
        if writes_to:
            write_run(run, writes_to)
        devices.wait_for_hosts()
        return Recommender(run, folder)
