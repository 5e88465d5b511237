"""Where time goes, through the command line and through Python, on generated data of any size."""

import statistics
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

import gan_recsys
from benchmarks.steps import time_step
from benchmarks.timing import Process, command, process, seconds
from common.data import synthetic
from common.data.loading import load_dataset
from gan_recsys.configuration import model_config
from gan_recsys.output import write_table

Row = tuple[str, float, float | None]  # the work, its seconds and, for a whole process, its peak gigabytes


def start_up() -> Iterator[Row]:
    yield "--help", command("main", "--help").seconds, None
    yield "import gan_recsys", process(sys.executable, "-c", "import gan_recsys").seconds, None


def stages(model: str, users: int, items: int, ratings: int, folder: Path) -> Iterator[Row]:
    """Reads a CSV, trains one epoch, evaluates and writes every user's list; then uses the run from Python."""
    folder = folder / f"{model}-{users}-{items}-{ratings}"
    folder.mkdir()
    for name, frame in (("ratings", synthetic.ratings(users, items, ratings)), ("trust", synthetic.trust(users))):
        pyarrow.csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), folder / f"{name}.csv")
    settings = {"data.ratings": folder / "ratings.csv", "data.trust": folder / "trust.csv", "data.test_fraction": 0.1}
    settings |= {"data.split": "random", "data.validation_fraction": 0, "train.epochs": 1}
    flags, run = [f"--config.{key}={value}" for key, value in settings.items()], f"--workdir={folder / 'run'}"
    yield _row(
        "command: read, one epoch, evaluate, save", command("main", f"--config=configs/{model}.py:custom", run, *flags)
    )
    yield _row("command: all lists to CSV", command("recommend", run, "--top_n=20", f"--output={folder / 'recs.csv'}"))

    yield (
        "read and split",
        seconds(partial(load_dataset, model_config(model, "custom", settings).data, social=False)),
        None,
    )
    yield "load the run", seconds(partial(gan_recsys.load, folder / "run")), None
    loaded = gan_recsys.load(folder / "run")
    yield "the epoch", loaded.curves["seconds"].iloc[0], None
    yield "save the run", seconds(partial(loaded.save, folder / "copy")), None
    history = pd.DataFrame({"user": "new", "item": loaded.items[:50:5]})
    for name, request in (("one user", {"users": loaded.users[0]}), ("one new user", {"history": history})):
        times = [seconds(partial(loaded.recommend, top_n=20, **request)) for _ in range(20)]
        yield f"{name}, first call", times[0], None
        yield f"{name}, later calls", statistics.median(times), None
    lists = pd.read_csv(folder / "recs.csv", dtype={"user": str, "item": str, "score": "float32"})
    for ending in ("csv", "parquet"):
        yield f"write all lists as {ending}", seconds(partial(write_table, lists, folder / f"lists.{ending}")), None


def long_history(model: str) -> Iterator[Row]:
    """A step's time with and without one user who has 20,000 items."""
    config, ratings = model_config(model, "custom"), synthetic.ratings(2048, 27_000, 400_000).astype(int)
    items = ratings["item"].unique()[:20_000]
    collector = pd.DataFrame({"user": ratings["user"].iloc[0], "item": items, "rating": 5})
    for name, rows in (("without", ratings), ("with", pd.concat([ratings, collector]))):
        dataset = load_dataset(config.data, social=True, ratings=rows[list(collector)], trust=synthetic.trust(2048))
        yield f"step {name} a user of {len(items):,} items", time_step(config, dataset, 2048).seconds, None


def _row(work: str, ran: Process) -> Row:
    return work, ran.seconds, ran.gigabytes
