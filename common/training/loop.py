"""The one training loop.

A run has two stages. The search trains without the validation rows and uses them to find the best epoch. The finish
goes on from that epoch's weights with every row that is not a test row. Between the two, the discriminator that
corrects the ranking learns from the validation rows.
"""

import logging
import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import serialization

from common.correction.evidence import evidence_tables
from common.data.dataset import Dataset, TrainingData
from common.errors import DivergedError
from common.evaluation.evaluator import Evaluator
from common.evaluation.scorer import Scorer
from common.model.records import Model, Params, States, Tables
from common.model.tables import make_tables, with_inputs
from common.training import devices, hosts
from common.training.checkpoints import Checkpoints
from common.training.correcting import with_correction
from common.training.journal import Record, journal
from common.training.judging import FEWEST_USERS, best_correction
from common.training.settings import TrainSettings
from common.training.signals import Interrupted, deferred_signals
from common.training.step import params_of

VALIDATION, _VALIDATION_RMSE = "validation/ndcg@20", "validation/rmse"
_AVERAGE_RAMP = 4  # after n epochs the average keeps at most n / (n + this), so the random start does not linger
_RAREST = 100  # of the earlier items, enough for their mean to say nothing of any one

_log = logging.getLogger(__name__)


@dataclass
class Progress:
    """Where a run stands. With the arrays, this is all that resuming needs."""

    epoch: int = 0  # epochs completed
    searched: int | None = None  # the epoch at which the search ended
    stopped_early: bool = False
    best_epoch: int = 0
    best_ndcg: float = -1.0  # or minus the RMSE, where that decides
    choice: float | None = None  # the best of the model's choices
    corrections: list[float] = field(default_factory=list)  # see `best_correction`
    validation: dict[str, Any] = field(default_factory=dict)  # the full report on the best epoch
    validation_by_user: list[float] = field(default_factory=list)
    history: list[Record] = field(default_factory=list)

    def last_epoch(self, epochs: int, final_share: float) -> int:
        """Where the finish ends. Epochs asked for after the search has ended lengthen the finish."""
        assert self.searched is not None
        return (self.searched if self.stopped_early else epochs) + math.ceil(final_share * self.best_epoch)


class Training:
    """Trains a model on a data set. With a folder, it logs and checkpoints there and resumes from there."""

    def __init__(
        self, model: Model, dataset: Dataset, settings: TrainSettings, seed: int, folder: Path | None = None
    ) -> None:
        """`settings` have no auto left in them."""
        self._model, self._dataset, self._seed, self._settings = model, dataset, seed, settings
        self._epochs = settings.epochs
        self._runner = devices.EpochRunner(model.learning, settings.batch_size, seed, model.schedule.averages_steps)
        self._folder = folder if hosts.is_first_host() else None
        self._checkpoints = folder and Checkpoints(folder / "checkpoints", settings.checkpoint_seconds)
        self._states: States = {}
        self._average: Params = {}
        self._best: Params = {}
        self._discriminator: Tables = {}  # the one that corrects the ranking, if it is kept
        self._saved: dict[str, Any] = {}  # arrays to load once the networks exist
        self.progress = Progress()
        self.resumed_seconds = 0.0  # spent on epochs by earlier processes

    def resume(self) -> bool:
        """Takes up the folder's checkpoint, if it has one."""
        if not self._checkpoints or not (saved := self._checkpoints.restore()):
            return False
        self._take_up(saved[0], Progress(**saved[1]))
        _log.info("Resuming after epoch %d.", self.progress.epoch)
        return True

    def extend(self, scorer: Scorer, progress: Progress) -> None:
        """Takes up a finished run, whose data may have grown since. Its optimiser state is gone, and starts afresh."""
        self._take_up({"best": scorer.params, "discriminator": scorer.correction.get("discriminator", {})}, progress)
        _log.info("Going on from a finished model, on all rows.")

    def search(self, watch: Callable[[int, float], None] = lambda epoch, ndcg: None) -> dict[str, Any]:
        """Finds the best epoch and returns its validation report. `watch` hears of each validation and may raise."""
        dataset, progress = self._dataset, self.progress
        sample = Evaluator(dataset.train, dataset.validation, self._settings.validation_users)
        if progress.searched is None and not len(sample.users):
            progress.searched = 0
        if progress.searched is not None:
            return progress.validation
        data, schedule = dataset.search_data(self._seed), self._model.schedule
        tables = self._begin(data)

        def validate(record: Record) -> None:
            if progress.epoch < self._epochs and progress.epoch % self._settings.validate_every:
                return
            scorer = Scorer(self._model.scoring, self._average, tables, data)
            if schedule.by_rmse:
                record[_VALIDATION_RMSE] = hosts.as_on_first_host(sample.rating_errors(self._complete(scorer))["rmse"])
                figure = -record[_VALIDATION_RMSE]
            else:
                record[VALIDATION] = figure = hosts.as_on_first_host(sample.ndcg(scorer))
            if progress.epoch < self._epochs and progress.epoch <= schedule.warm_up:
                return
            if not progress.best_epoch or figure >= progress.best_ndcg:
                progress.best_epoch, progress.best_ndcg, self._best = progress.epoch, figure, self._average
            progress.stopped_early = progress.epoch - progress.best_epoch >= self._settings.patience
            watch(progress.epoch, figure)

        self._run("Search", tables, lambda: progress.epoch if progress.stopped_early else self._epochs, validate)
        best = Scorer(self._model.scoring, self._best, tables, data)
        everyone = Evaluator(dataset.train, dataset.validation)
        if schedule.choices:
            choice = max(schedule.choices, key=lambda choice: everyone.ndcg(_choose(best, choice)))
            progress.choice = hosts.as_on_first_host(choice)
        best = self._corrected(self._complete(best), len(everyone.users))
        progress.validation, progress.validation_by_user = everyone.report(best)
        progress.searched = progress.epoch
        self._restart_from(best.params)
        return progress.validation

    def finish(self) -> Scorer:
        """The final model, which has learnt from every row that is not a test row."""
        self.search()
        data, final_share = self._dataset.final_data(self._seed), self._settings.final_share
        if self._dataset.protocol["train_on_validation"]:
            learnt_from, tables = data, self._begin(data)
        else:
            learnt_from = self._dataset.search_data(self._seed)
            tables, final_share = with_inputs(self._begin(learnt_from), data), 0
        last = self.progress.last_epoch(self._epochs, final_share)
        self._run("Finish", tables, lambda: last, lambda record: None)
        scorer = self._complete(Scorer(self._model.scoring, self._average, tables, data))
        if not self._discriminator:
            return scorer
        return with_correction(scorer, evidence_tables(learnt_from, self._model.direct_links), self._discriminator)

    def _corrected(self, scorer: Scorer, users: int) -> Scorer:
        if not self._model.corrects:
            return scorer
        if users < FEWEST_USERS:
            _log.info("The ranking is not corrected, as that takes %d users with validation rows.", FEWEST_USERS)
            return scorer
        evidence, rounds = jax.device_put(evidence_tables(scorer.data, self._model.direct_links)), self._settings.rounds
        scorer, self.progress.corrections = best_correction(
            scorer, evidence, self._dataset.validation, rounds, self._seed
        )
        self._discriminator = scorer.correction.get("discriminator", {})
        return scorer

    def _take_up(self, arrays: dict[str, Any], progress: Progress) -> None:
        self._saved, self.progress, self._discriminator = arrays, progress, arrays["discriminator"]
        self.resumed_seconds = sum(record["seconds"] for record in progress.history)

    def _begin(self, data: TrainingData) -> Tables:
        """The tables of a stage. The first stage to run also creates the networks."""
        tables = make_tables(self._model, data)
        if not self._states:
            devices.check_weights_fit(self._model.learning, tables)
            self._states = jax.jit(self._model.learning.init)(jax.random.key(self._seed), tables)
            saved, self._saved = self._saved, {}
            if "states" in saved:
                self._states = serialization.from_state_dict(self._states, saved["states"])
                self._average, self._best = devices.to_device((saved["average"], saved["best"]))
            else:
                start = params_of(self._states)
                self._restart_from(devices.to_device(jax.tree.map(_resized, saved["best"], start) if saved else start))
        return tables

    def _restart_from(self, params: Params) -> None:
        self._average, self._best = params, {}
        copy = jax.tree.map(jnp.copy, params)  # an epoch consumes its states
        self._states = {name: state.replace(params=copy[name]) for name, state in self._states.items()}

    def _complete(self, scorer: Scorer) -> Scorer:
        """Adds what is fitted after the weights."""
        scorer = scorer if self.progress.choice is None else _choose(scorer, self.progress.choice)
        if scorer.scoring.rater and self._dataset.rated and len(rated := scorer.seen.rated()):
            return replace(scorer, head=scorer.scoring.rater.fit(scorer.weights, rated))
        return scorer

    def _run(self, label: str, tables: Tables, last: Callable[[], int], after_epoch: Callable[[Record], None]) -> None:
        progress = self.progress
        if progress.epoch >= last():
            return
        self._states, tables = self._runner.replicate((self._states, tables))
        self._runner.check_memory(self._states, tables)
        signals = deferred_signals() if self._checkpoints else nullcontext(lambda: 0)
        with signals as received, journal(self._folder, progress.history, last(), label) as report:
            while progress.epoch < last():
                record = self._epoch(tables)
                after_epoch(record)
                progress.history.append(record)
                report(record)
                stop = hosts.most_on_any_host(received())
                if self._checkpoints and (stop or self._checkpoints.due()):
                    arrays = {"states": self._states, "average": self._average, "best": self._best}
                    arrays["discriminator"] = self._discriminator
                    self._checkpoints.save(devices.on_one_device(arrays), asdict(progress))
                if stop:
                    raise Interrupted(stop)

    def _epoch(self, tables: Tables) -> Record:
        start, number = time.perf_counter(), self.progress.epoch
        self._states, params, losses = self._runner(self._states, tables, number)
        keep = min(self._model.schedule.averaging, number / (number + _AVERAGE_RAMP))
        self._average, finite = _moving_average(self._average, devices.on_one_device(params), keep)
        names = [update.name for update in self._model.learning.updates]
        if not (finite and np.isfinite(losses).all()):
            raise _diverged(names, losses, number + 1)
        self.progress.epoch += 1
        means = {f"loss/{name}": float(loss) for name, loss in zip(names, losses.mean(0), strict=True)}
        return {"epoch": number + 1, "seconds": round(time.perf_counter() - start, 4), **means}


@jax.jit
def _moving_average(average: Params, params: Params, keep: float) -> tuple[Any, jax.Array]:
    """The next average, and whether all of it is finite."""
    updated = optax.incremental_update(params, average, 1 - keep)
    return updated, jnp.isfinite(sum(leaf.sum() for leaf in jax.tree.leaves(updated)))


def _resized(weights: jax.Array, like: jax.Array) -> np.ndarray:
    """New users and items start as the mean of the last ones, which among items are the rarest."""
    kept = np.asarray(weights)[tuple(map(slice, like.shape))]
    growth = [(0, wanted - size) for wanted, size in zip(like.shape, kept.shape, strict=True)]
    return kept if kept.shape == like.shape else np.pad(kept, growth, "mean", stat_length=_RAREST)


def _choose(scorer: Scorer, choice: float) -> Scorer:
    return replace(scorer, tables=scorer.tables | {"choice": jnp.float32(choice)})


def _diverged(names: list[str], losses: np.ndarray, epoch: int) -> DivergedError:
    bad = np.argwhere(~np.isfinite(losses))
    what, step = (f"The {names[bad[0, 1]]} loss", bad[0, 0] + 1) if len(bad) else ("A weight", len(losses))
    return DivergedError(
        f"{what} is not finite at step {step} of epoch {epoch}. Any earlier checkpoint is kept. "
        "Try a lower learning rate."
    )
