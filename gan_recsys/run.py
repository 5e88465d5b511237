"""A finished run, and its form on disk."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import pandas as pd

from common.config import Config
from common.data.dataset import Interactions
from common.data.rows import Rows
from common.errors import InputError
from common.evaluation.scorer import Scorer
from common.files import new_folder, write_json
from common.training.checkpoints import read_arrays, write_arrays
from common.training.folder import MANIFEST, read_manifest
from common.training.loop import Progress
from common.training.model import Shape
from gan_recsys import models
from gan_recsys.configuration import parse_config

_MODEL = "model"
_NEXT = "model.next"  # a complete model on its way to replacing the one from fewer epochs


@dataclass(frozen=True)
class Run:
    config: Config
    manifest: dict[str, Any]
    shape: Shape
    users: pd.Index
    items: pd.Index
    titles: pd.Series | None  # by item code
    scorer: Scorer
    progress: Progress
    metrics: dict[str, Any]
    test_by_user: list[float]


def titles_by_code(titles: pd.Series | None, items: pd.Index) -> pd.Series | None:
    if titles is not None and (titles := titles.reindex(items.astype(str))).isna().all():
        raise InputError(f"The titles name none of the items, which have ids such as {str(items[0])!r}.")
    return titles


def finished_epochs(folder: Path) -> int | None:
    """The `train.epochs` of the finished model in a run folder, if it has one."""
    return read_manifest(folder / _MODEL)["epochs"] if (folder / _MODEL).is_dir() else None


def write_run(run: Run, folder: Path) -> None:
    """Stores a run in a folder claimed for it."""
    scorer, seen = run.scorer, run.scorer.seen
    with new_folder(folder / _NEXT) as out:
        write_arrays(out / "arrays", {"params": scorer.params, "tables": scorer.tables, "head": scorer.head})
        pd.DataFrame({"user": run.users}).to_parquet(out / "users.parquet")
        titles = {} if run.titles is None else {"title": run.titles.array}
        pd.DataFrame({"item": run.items, **titles}).to_parquet(out / "items.parquet")
        columns = {"user": seen.user, "item": seen.item, "rating": seen.rating, "positive": seen.positive}
        pd.DataFrame(columns, copy=False).to_parquet(out / "seen.parquet")
        write_json(out / MANIFEST, run.manifest)
        write_json(out / "metrics.json", run.metrics)
        training = {"shape": run.shape._asdict(), "progress": vars(run.progress), "test_by_user": run.test_by_user}
        (out / "training.json").write_text(json.dumps(training))
    settle(folder)


def settle(folder: Path) -> None:
    """Puts a newly stored model in place. Each step can be repeated, so a kill between two of them loses nothing."""
    model = folder / _MODEL
    if (folder / _NEXT).is_dir():
        shutil.rmtree(folder / "checkpoints", ignore_errors=True)
        if model.is_dir():
            (folder / "earlier").mkdir(exist_ok=True)
            model.rename(folder / "earlier" / f"epochs-{finished_epochs(folder)}")
        (folder / _NEXT).rename(model)
    if model.is_dir():
        write_json(folder / "metrics.json", json.loads((model / "metrics.json").read_bytes()))


def read_run(folder: Path) -> Run:
    """Reads a run folder, or one of the model folders inside it."""
    source = folder / _MODEL if (folder / _MODEL).is_dir() else folder
    manifest = read_manifest(folder)
    if not (source / "training.json").exists():
        raise InputError(f"The run in {folder} has not finished. Run its training command again to resume it.")
    try:
        manifest = read_manifest(source)
        training, metrics = (json.loads((source / name).read_bytes()) for name in ("training.json", "metrics.json"))
        users, items, seen = (pd.read_parquet(source / f"{name}.parquet") for name in ("users", "items", "seen"))
        arrays = read_arrays(source / "arrays")
    except (OSError, ValueError) as error:
        raise InputError(f"The model in {folder} is damaged or incomplete: {str(error)[:200]}") from error
    config, shape = parse_config(manifest["settings"]), Shape(**training["shape"])
    params, tables = jax.device_put((arrays["params"], _with_rows(arrays["tables"])))
    rows = Interactions(**{name: seen[name].to_numpy() for name in seen}, shape=(shape.users, shape.items))
    scorer = Scorer(models.build(config, shape), params, tables, rows, _with_rows(arrays["head"]))
    ids, progress = (pd.Index(users["user"]), pd.Index(items["item"])), Progress(**training["progress"])
    return Run(config, manifest, shape, *ids, items.get("title"), scorer, progress, metrics, training["test_by_user"])


def _with_rows(tree: Any) -> Any:
    """Rows are stored as dicts of their fields."""
    if not isinstance(tree, dict):
        return tree
    return Rows(**tree) if tree.keys() == set(Rows._fields) else {key: _with_rows(part) for key, part in tree.items()}
