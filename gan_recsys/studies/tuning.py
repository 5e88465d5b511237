"""Searching a model's settings with Optuna, on validation rows only."""

import json
import logging
import pprint
from collections.abc import Collection
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import FrozenTrial, TrialState

from common.config import Config
from common.data.dataset import Dataset
from common.data.settings import FILES, PRESET
from common.errors import DivergedError, InputError
from common.evaluation.evaluator import Evaluator
from common.evaluation.statistics import clearly_gains
from common.files import new_file
from common.model.memory import naming_remedies
from common.training.folder import claim, default_folder, new_manifest
from common.training.loop import Training
from gan_recsys import models
from gan_recsys.fitting import check_not_tuned_on_test
from gan_recsys.studies.climbing import next_move

_log = logging.getLogger(__name__)


def tune(
    config: Config,
    dataset: Dataset,
    trials: int,
    folder: Path,
    fixed: Collection[str] = (),
    subfolder: bool = False,
) -> tuple[Config, Path]:
    """Runs or resumes a search, and returns the best settings and a config file that holds them.

    Args:
        config: The starting point, which is the first trial. It stands unless another beats it by more than noise.
        dataset: Its test rows are dropped before anything runs.
        trials: The budget. Pruned and diverged trials count; one cut short by a kill does not.
        folder: Where the search is kept.
        fixed: Names of settings to leave alone, such as "model.hidden".
        subfolder: Whether the search takes a folder of its own inside `folder`.
    """
    if not len(Evaluator(dataset.train, dataset.validation).users):
        raise InputError("Tuning needs validation rows. Raise data.validation_fraction.")
    check_not_tuned_on_test(config, dataset)
    dataset = replace(dataset, test=dataset.test.select(np.zeros(0, int)))
    space = {
        field.name: field.metadata["search"]
        for field in fields(config.model)
        if field.metadata.get("search") and f"model.{field.name}" not in fixed
        if dataset.rated or not field.metadata.get("of_ratings")
    }
    search = {"purpose": "tuning", "tuned": sorted(space), "epochs per trial": config.train.epochs}
    manifest = new_manifest(config.as_json() | search, 0, dataset.digest(), models.digest(config))
    folder = default_folder(manifest, folder) if subfolder else folder
    with claim(folder, manifest):
        study, sized = _open_study(folder), models.resolve(config, dataset)[0].model
        while (done := len(study.get_trials(states=(TrialState.COMPLETE, TrialState.PRUNED)))) < (
            trials if space else 1
        ):
            # Seeded by the trial, so that a resumed search draws what an uninterrupted one would.
            study.sampler = optuna.samplers.TPESampler(seed=config.seed + done, n_startup_trials=5)
            if done and (move := next_move(space, vars(sized), _results(study))):
                study.enqueue_trial(move)
            study.optimize(partial(_trial, config, dataset, space if done else {}, folder), n_trials=1)
            trial = study.trials[-1]
            outcome = f"NDCG@20 {trial.value:.4f}" if trial.state == TrialState.COMPLETE else "dropped"
            _log.info(
                "%s, trial %d/%d: %s with %s", config.model_name, done + 1, trials, outcome, trial.params or "defaults"
            )
        if not study.get_trials(states=(TrialState.COMPLETE,)):
            raise DivergedError(f"No trial of {config.model_name} gave finite scores.")
        best = _chosen(study, folder)
        tuned = replace(config, model=replace(config.model, **best.params), tuned_on=dataset.known_digest())
        _write_config(tuned, folder / "best.py", best.value, done)
    return tuned, folder / "best.py"


def _chosen(study: optuna.Study, folder: Path) -> FrozenTrial:
    """The best of the trials that beat the first in a paired test over users, or else the first."""
    first, *others = study.get_trials(states=(TrialState.COMPLETE,))
    if first.params:  # the starting point diverged
        return study.best_trial
    start = np.load(_by_user_path(folder, first))
    clear = [trial for trial in others if clearly_gains(np.load(_by_user_path(folder, trial)), start)]
    if not clear and study.best_trial.number != first.number:
        _log.info("No trial beats the first by more than noise, so its settings stay.")
    return max(clear, key=lambda trial: trial.values[0], default=first)


def _by_user_path(folder: Path, trial: FrozenTrial | optuna.Trial) -> Path:
    return folder / f"trial-{trial.number}.npy"


def _results(study: optuna.Study) -> list[tuple[dict[str, Any], float]]:
    finished = study.get_trials(states=(TrialState.COMPLETE, TrialState.PRUNED))
    return [(trial.params, trial.values[0] if trial.state == TrialState.COMPLETE else -np.inf) for trial in finished]


class _NoLock:
    """The folder's own lock is held. Optuna's is a symbolic link, which Windows refuses and a kill leaves behind."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


def _mend(journal: Path) -> None:
    """Cuts the journal at its first line that a crash has torn. The trials after that are run again."""
    whole = 0
    with journal.open("a+b") as file:
        file.seek(0)
        for line in file:
            try:
                json.loads(line if line.endswith(b"\n") else b"")
            except ValueError:
                break
            whole += len(line)
        file.truncate(whole)


def _open_study(folder: Path) -> optuna.Study:
    _mend(folder / "trials.log")
    storage = JournalStorage(JournalFileBackend(str(folder / "trials.log"), lock_obj=_NoLock()))  # type: ignore[arg-type]
    pruner = optuna.pruners.MedianPruner(n_startup_trials=3)
    return optuna.create_study(
        study_name="tuning", storage=storage, direction="maximize", pruner=pruner, load_if_exists=True
    )


def _trial(config: Config, dataset: Dataset, space: dict[str, Any], folder: Path, trial: optuna.Trial) -> float:
    settings = replace(config.model, **{name: _suggest(trial, name, values) for name, values in space.items()})
    config, model = models.resolve(replace(config, model=settings), dataset)

    def watch(epoch: int, ndcg: float) -> None:
        trial.report(ndcg, epoch)
        # Slow starters often win, so the first half of the schedule is never cut.
        if 2 * epoch >= config.train.epochs and trial.should_prune():
            raise optuna.TrialPruned

    try:
        with naming_remedies(settings):
            training = Training(model, dataset, config.train, config.seed)
            ndcg = training.search(watch)["ndcg@20"]
    except DivergedError:
        raise optuna.TrialPruned from None
    finally:
        jax.clear_caches()
    with new_file(_by_user_path(folder, trial)) as path, path.open("wb") as file:
        np.save(file, np.array(training.progress.validation_by_user, np.float32))
    return ndcg


def _suggest(trial: optuna.Trial, name: str, values: Any) -> Any:
    if isinstance(values, list):
        return trial.suggest_categorical(name, values)
    suggest: Any = trial.suggest_int if all(isinstance(end, int) for end in values) else trial.suggest_float
    return suggest(name, *values, log=values[0] > 0)


def _write_config(config: Config, path: Path, ndcg: float | None, trials: int) -> None:
    values = config.as_json()
    if config.model_name not in models.MODELS:
        values["model.name"] = getattr(config.module, "__file__", config.model_name)
    for key in (f"data.{role}" for role in FILES):
        values[key] = values[key] if values[key] in ("", PRESET) else str(Path(values[key]).resolve())
    source = (
        f'"""The best of {trials} trials, with a validation NDCG@20 of {ndcg:.4f}. Give this file to --config."""\n\n'
        "from ml_collections import ConfigDict\n\n"
        f"SETTINGS = {pprint.pformat(values, sort_dicts=False)}\n\n\n"
        "def get_config():\n    return ConfigDict(SETTINGS, allow_dotted_keys=True)\n"
    )
    with new_file(path) as partial_path:
        partial_path.write_text(source, encoding="utf-8")
