"""From data and a config to a trained, evaluated and stored model."""

import hashlib
import logging
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from common.config import Config
from common.data.dataset import Dataset
from common.data.ids import Vocabulary
from common.data.loading import files_read, load_dataset, load_titles
from common.data.reading.formats import Source
from common.errors import InputError
from common.evaluation.evaluator import CUTOFFS, Evaluator
from common.evaluation.friends import report_friends
from common.evaluation.newcomers import report_newcomers
from common.model.memory import naming_remedies
from common.training import hosts
from common.training.folder import claim, default_folder, new_manifest
from common.training.loop import Training
from gan_recsys import models, storage, updating
from gan_recsys.configuration import model_config
from gan_recsys.recommender import Recommender
from gan_recsys.run import Run, titles_by_code

_log = logging.getLogger(__name__)


def fit(
    ratings: Source | None = None,
    model: Any = "fmgan",
    *,
    trust: Source | None = None,
    test: Source | None = None,
    titles: Source | None = None,
    preset: str = "custom",
    settings: Mapping[str, Any] | None = None,
    workdir: str | Path | None = None,
    init_from: str | Path | Recommender | None = None,
) -> Recommender:
    """Trains a model on every row that is not a test row.

    Args:
        ratings: A DataFrame, a SciPy sparse matrix (users x items) or a path. By default, the preset's ratings.
        model: "fmgan", "mbsgan" or a baseline's name; a module that defines your own model, or its path; or a whole
            Config in place of `preset` and `settings`.
        trust: Who trusts whom, for social models.
        test: Rows to report test figures on.
        titles: A title for each item id.
        preset: A named data set, "demo", or "custom" for your own data.
        settings: Changes to the preset, such as {"train.epochs": 50, "seed": 1}.
        workdir: A folder to log, checkpoint and save in, and to resume from. By default nothing is written.
        init_from: An earlier run or its folder, to start from on data that has grown. It is left as it is.
    """
    config = model if isinstance(model, Config) else model_config(model, preset, settings)
    if ratings is not None:
        config = replace(config, data=replace(config.data, ratings=""))
    dataset = load_dataset(config.data, social=models.is_social(config), ratings=ratings, trust=trust, test=test)
    folder, sources = None if workdir is None else Path(workdir), (ratings, trust, test, titles)
    return fit_dataset(config, dataset, folder, load_titles(config.data, titles), sources=sources, init_from=init_from)


def fit_dataset(
    config: Config,
    dataset: Dataset,
    folder: Path | None = None,
    titles: pd.Series | None = None,
    *,
    subfolder: bool = False,
    sources: Sequence[object] = (),
    init_from: str | Path | Recommender | None = None,
) -> Recommender:
    """Trains on a data set that is already split.

    With `subfolder`, the run takes a folder of its own inside `folder`. `sources` stood in for the config's files.
    """
    check_not_tuned_on_test(config, dataset)
    first = None if init_from is None else _earlier_run(init_from, config, None if subfolder else folder)
    update = first and updating.as_update(config, dataset, first)
    config, dataset = update or (config, dataset)
    digest = dataset.digest()
    if first and update:  # another start is another run
        digest = hashlib.sha256(f"{digest}{first.manifest}".encode()).hexdigest()
    users, items = Vocabulary(dataset.users), Vocabulary(dataset.items)
    titles, (resolved, model) = titles_by_code(titles, items), models.resolve(config, dataset)
    manifest = new_manifest(config.as_json(), resolved.train.epochs, digest, models.digest(config))
    if folder and subfolder:
        folder = default_folder(manifest, folder)
    writes_to = folder if hosts.is_first_host() else None

    with claim(writes_to, manifest) if writes_to else nullcontext(), naming_remedies(config.model):
        if writes_to:
            _log.info("Run folder: %s", writes_to)
            storage.promote_next_model(writes_to)
        hosts.wait_for_hosts()
        training = Training(model, dataset, resolved.train, config.seed, folder)
        if first and update:
            training.extend(first.scorer, updating.progress_after(first))
        if not training.resume() and folder and (earlier := _finished_run(folder, config)):
            if earlier.progress.stopped_early or earlier.manifest["epochs"] == manifest["epochs"]:
                is_early = earlier.progress.stopped_early and not update
                _log.info("This run has stopped early." if is_early else "This run has finished.")
                return Recommender(earlier, folder)
            training.extend(earlier.scorer, earlier.progress)
        hosts.wait_for_hosts()

        start = time.perf_counter()
        scorer, progress = training.finish(), training.progress
        seconds = round(training.resumed_seconds + time.perf_counter() - start, 2)
        test = Evaluator(dataset.known, dataset.test).report(scorer)
        reports = {"validation": progress.validation, "test": test.figures}
        reports["new_users"] = report_newcomers(scorer, dataset.newcomers, config.data)
        reports["friends"] = report_friends(scorer, dataset.test_links)
        metrics: dict[str, Any] = {name: report for name, report in reports.items() if report}
        metrics["protocol"] = dataset.protocol | {
            "model": config.model_name,
            "variant": models.variant(resolved, dataset.shape),
            "seed": config.seed,
            "ranked": "all items" if config.data.repeats else "all items that the user has not seen",
            "cutoffs": list(CUTOFFS),
            "best_epoch": progress.best_epoch,
            "epochs": progress.epoch,
            "is_update": bool(update),
        }
        metrics["fit_seconds"] = seconds
        files = [str(path) for path in files_read(config.data, *sources)]
        data = dataset.shape, users, items, titles, dataset.form, files
        run = Run(resolved, manifest, *data, scorer, progress, metrics, test.by_user)
        if writes_to:
            storage.write_run(run, writes_to)
        hosts.wait_for_hosts()
        return Recommender(run, folder)


def check_not_tuned_on_test(config: Config, dataset: Dataset) -> None:
    """Tuned settings get test figures only where the rows outside the test set are those they were tuned on."""
    if config.tuned_on and len(dataset.test) and config.tuned_on != dataset.known_digest():
        raise InputError(
            f"These settings of {config.model_name} were tuned on another split, whose rows may be test rows here. "
            "Tune again with the data settings that you test with, or let compare do it with --trials. "
            'For data that shares no row with the tuning, set tuned_on="".'
        )


def _earlier_run(init_from: str | Path | Recommender, config: Config, folder: Path | None) -> Run:
    if isinstance(init_from, Recommender):
        return init_from.run
    if folder and folder.resolve() == Path(init_from).resolve():
        raise InputError(f"The run in {folder} is the one to start from. Choose a new folder for the update.")
    return storage.read_run(Path(init_from), config.module)


def _finished_run(folder: Path, config: Config) -> Run | None:
    if not (folder / storage.MODEL).exists():
        return None
    with suppress(InputError):
        if (run := storage.read_run(folder, config.module)).has_records:
            return run
    _log.warning("The model in %s is damaged, so it is trained again. The old one is kept under earlier/.", folder)
    return None
