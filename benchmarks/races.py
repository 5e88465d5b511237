"""Our time beside a peer's, for the same work on the same machine."""

import json
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

import gan_recsys
from benchmarks import steps
from benchmarks.timing import Process, command, peer, seconds
from common.config import Config
from common.data.dataset import Dataset
from common.data.loading import load_dataset
from common.model.tables import make_tables
from gan_recsys import models
from gan_recsys.configuration import model_config

# The race to MultiVAE's accuracy. Neither side validates.
_BRIEF = ("--config.train.epochs=3", "--config.data.validation_fraction=0")
_ALONE = "--config.model.correction=false"  # no peer has a second stage
_SASREC_SECONDS, _MOST_EPOCHS = 900, 8


class Race(NamedTuple):
    work: str
    peer: str
    ours: float
    theirs: float
    note: str = ""


@dataclass
class Races:
    """Each public method is named for the peer it needs, and yields its races."""

    pythons: dict[str, str]  # the interpreter that has each peer
    folder: Path

    def torch_fmgan(self) -> Iterator[Race]:
        yield self._fmgan_step("the paper's ML-100K size", "fmgan_paper", "cfgan_ml100k", (943, 1653), 12)
        yield self._paper_step
        yield self._fmgan_step("the default size for ML-1M", "fmgan", "ml1m", (6040, 3682), 20)

    def torch_mbsgan(self) -> Iterator[Race]:
        config = model_config("mbsgan", "ciao")
        dataset = load_dataset(config.data, social=True)
        ours = steps.time_step(config, dataset, 20)
        config, model = models.resolve(config, dataset)
        tables = make_tables(model, dataset.final_data())
        np.savez(self.folder / "tables.npz", **steps.flat_arrays(tables))
        settings = vars(config.model)
        theirs = self._peer("torch", "torch_mbsgan", tables="tables.npz", settings=settings, batch=ours.batch, steps=20)
        yield Race("MBSGAN step on Ciao", "PyTorch", ours.seconds, theirs["seconds"], _floor_note(ours))

    def torch_command(self) -> Iterator[Race]:
        ran, ndcg = self._train("fmgan.py:ml1m", _ALONE)
        note = f"NDCG@5 {ndcg:.3f}, {ran.gigabytes:.1f} GB"
        yield Race("The whole ml1m command", "100 PyTorch steps", ran.seconds, 100 * self._paper_step.theirs, note)

    def recbole(self) -> Iterator[Race]:
        config = model_config("bpr", "ml1m")
        load = partial(load_dataset, config.data, social=False)
        loading, dataset = seconds(load), load()
        self._write_for_recbole()

        theirs = self._peer(
            "recbole", "recbole_run", model="MultiVAE", settings={"epochs": 40, "train_batch_size": 500}
        )
        ran, ndcg = self._train("fmgan.py:ml1m", *_BRIEF)
        note = f"NDCG@5 {ndcg:.3f} against {theirs['ndcg@5']:.3f}"
        yield Race("ml1m, from launch to MultiVAE's accuracy", "RecBole MultiVAE", ran.seconds, theirs["process"], note)
        yield Race("Load and split ML-1M", "RecBole", loading, theirs["load"])

        ran, ndcg = self._train("baselines.py:ml1m", "--config.model.name=ease")
        theirs = self._peer("recbole", "recbole_run", model="EASE", settings={"epochs": 1, "reg_weight": 1000.0})
        note = f"NDCG@5 {ndcg:.3f} against {theirs['ndcg@5']:.3f}"
        yield Race("The whole ease command on ml1m", "RecBole EASE", ran.seconds, theirs["process"], note)

        step = steps.time_step(config, dataset, len(dataset.known))
        theirs = self._peer("recbole", "recbole_run", model="BPR", settings={"epochs": 2})
        yield Race(
            "A BPR epoch on ml1m", "RecBole BPR", step.seconds * len(dataset.known) / step.batch, theirs["fit"] / 2
        )

    def implicit(self) -> Iterator[Race]:
        run, brief = (
            self.folder / "epinions",
            {"train.epochs": 1, "data.validation_fraction": 0, "data.test_fraction": 0},
        )
        gan_recsys.fit(model="mbsgan", preset="epinions", settings=brief, workdir=run)
        ours = gan_recsys.load(run)
        raters, factors = ours.run.scorer.seen.user[-1] + 1, ours.run.config.model.width
        sparse.save_npz(self.folder / "seen.npz", ours.run.scorer.seen.matrix()[:raters])
        theirs = self._peer("implicit", "implicit_lists", matrix="seen.npz", factors=factors)
        compiling, everyone = (seconds(partial(ours.recommend, ours.users[:count], 20)) for count in (64, raters))
        yield Race(
            "Top 20 for all Epinions users",
            "implicit",
            everyone,
            theirs["all"],
            f"{factors} factors; {compiling:.1f} s to compile first",
        )
        one = statistics.median(seconds(partial(ours.recommend, user, 20)) for user in ours.users[:200])
        yield Race("Top 20 for one Epinions user", "implicit", one, theirs["one"], "as a DataFrame of ids")

    def rectools(self) -> Iterator[Race]:
        """The peer trains for a fixed time. Ours is the first whole command, of ever more epochs, to match it."""
        dataset = load_dataset(model_config("itempop", "ml1m_next").data, social=False)
        events = pd.DataFrame(dataset.events.columns()).assign(validates=dataset.validates)
        events.to_csv(self.folder / "events.csv", index=False)
        pd.DataFrame({"user": dataset.test.user, "item": dataset.test.item}).to_csv(
            self.folder / "test.csv", index=False
        )
        theirs = self._peer("rectools", "rectools_sasrec", seconds=_SASREC_SECONDS)
        for epochs in range(1, _MOST_EPOCHS + 1):
            ran, ndcg = self._train("fmgan.py:ml1m_next", _ALONE, f"--config.train.epochs={epochs}", figure="ndcg@10")
            if ndcg >= theirs["ndcg@10"]:
                break
        note = f"NDCG@10 {ndcg:.3f} in {epochs} epochs against {theirs['ndcg@10']:.3f} in {theirs['epochs']:.1f}"
        yield Race("ml1m_next, from launch to SASRec's accuracy", "RecTools SASRec", ran.seconds, theirs["fit"], note)

    @cached_property
    def _paper_step(self) -> Race:
        return self._fmgan_step("the paper's ML-1M size", "fmgan_paper", "ml1m", (6040, 3682), 4)

    def _fmgan_step(self, size: str, model: str, preset: str, shape: tuple[int, int], count: int) -> Race:
        config = model_config(model, preset, {"data.test": "", "data.test_fraction": 0})
        dataset = _random_dataset(config, shape)
        ours, sized = steps.time_step(config, dataset, count), models.resolve(config, dataset)[0].model
        widths = {"hidden": sized.hidden, "discriminator_hidden": sized.discriminator_hidden}
        theirs = self._peer("torch", "torch_fmgan", items=shape[1], batch=ours.batch, steps=2 * count, **widths)
        return Race(f"FMGAN step at {size}", "PyTorch", ours.seconds, theirs["seconds"], _floor_note(ours))

    def _peer(self, name: str, script: str, **arguments: object) -> dict[str, float]:
        return peer(self.pythons[name], script, self.folder, **arguments)

    def _train(self, config: str, *flags: str, figure: str = "ndcg@5") -> tuple[Process, float]:
        run = self.folder / f"run-{len(list(self.folder.iterdir()))}"
        ran = command("main", f"--config=configs/{config}", f"--workdir={run}", *flags)
        return ran, json.loads((run / "metrics.json").read_bytes())["test"][figure]

    def _write_for_recbole(self) -> None:
        dataset = load_dataset(model_config("itempop", "ml1m", {"data.test_fraction": 0}).data, social=False)
        (folder := self.folder / "data" / "ratings").mkdir(parents=True)
        rows = pd.DataFrame({"user_id:token": dataset.known.user, "item_id:token": dataset.known.item})
        rows.to_csv(folder / "ratings.inter", sep="\t", index=False)


def _random_dataset(config: Config, shape: tuple[int, int]) -> Dataset:
    ratings = 5 * sparse.random_array(shape, density=0.04, rng=np.random.default_rng(0)).ceil()
    return load_dataset(config.data, social=False, ratings=ratings)


def _floor_note(step: steps.Step) -> str:
    return f"floor {1e3 * step.floor:.1f} ms"
