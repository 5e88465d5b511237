"""A finished run's form on disk."""

import json
import logging
import shutil
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import Any

import jax
import pandas as pd

from common.data.dataset import Shape, TrainingData
from common.data.events import Events, FileForm
from common.data.ids import Vocabulary
from common.data.interactions import merge
from common.errors import InputError
from common.evaluation.scorer import Scorer
from common.files import damaged_files, new_folder, sync, write_json
from common.model.rows import Rows
from common.training.checkpoints import read_arrays, write_arrays
from common.training.folder import MANIFEST, MODEL, read_manifest
from common.training.loop import Progress
from gan_recsys import format_1, models
from gan_recsys.configuration import parse_config
from gan_recsys.run import Run

_NEXT = "model.next"  # a complete model on its way to replacing an earlier one
_EARLIER = "earlier"
_RECORDS = ("training.json", "metrics.json")  # serving needs neither

_log = logging.getLogger(__name__)


def write_run(run: Run, folder: Path) -> None:
    """Stores a run in a folder claimed for it."""
    scorer, titles = run.scorer, {} if run.titles is None else {"title": run.titles.array}
    about = {
        "resolved": run.config.as_json(),
        "shape": run.shape._asdict(),
        "counts": run.events.counts,
        "split": scorer.data.split,
    }
    with new_folder(folder / _NEXT) as out:
        write_arrays(
            out / "arrays", {name: getattr(scorer, name) for name in ("params", "tables", "head", "correction")}
        )
        pd.DataFrame({"user": run.users.ids}).to_parquet(out / "users.parquet")
        pd.DataFrame({"item": run.items.ids, **titles}).to_parquet(out / "items.parquet")
        pd.DataFrame(run.events.columns(), copy=False).to_parquet(out / "events.parquet")
        write_json(out / MANIFEST, run.manifest | {"model": about | {"form": asdict(run.form), "files": run.files}})
        write_json(out / "metrics.json", run.metrics)
        write_json(out / "training.json", {"progress": vars(run.progress), "test_by_user": run.test_by_user}, None)
    promote_next_model(folder)


def promote_next_model(folder: Path) -> None:
    """Puts a newly stored model in place. Each step can be repeated, so a kill between two of them loses nothing."""
    model = folder / MODEL
    if (folder / _NEXT).is_dir():
        shutil.rmtree(folder / "checkpoints", ignore_errors=True)
        if model.is_dir():
            (folder / _EARLIER).mkdir(exist_ok=True)
            names = (
                (f"damaged-{n}" for n in count(1)) if damaged_files(model) else [f"epochs-{finished_epochs(folder)}"]
            )
            model.rename(next(path for name in names if not (path := folder / _EARLIER / name).exists()))
        (folder / _NEXT).rename(model)
        sync(folder)
    if metrics := _record(model / "metrics.json"):
        write_json(folder / "metrics.json", metrics)


def finished_epochs(folder: Path) -> int | None:
    """The `train.epochs` of the finished model in a run folder, if it has a whole one."""
    model = folder / MODEL
    return read_manifest(model)["epochs"] if model.is_dir() and not damaged_files(model) else None


def read_run(folder: Path, module: Any = None) -> Run:
    """Reads a run folder, or one of the model folders inside it. `module` defines a model that is not built in."""
    source = next((path for path in (folder / _NEXT, folder / MODEL) if path.is_dir()), folder)
    if source == folder and read_manifest(folder) and not (folder / "users.parquet").exists():
        raise InputError(f"The run in {folder} has not finished. Run its training command again to resume it.")
    lost = damaged_files(source) if _record(source / MANIFEST).get("format") != 1 else set()
    try:
        if needed := lost - set(_RECORDS):
            read_manifest(folder)  # a later format may check its files in another way
            raise ValueError(f"{min(needed)} is missing or is not what was written")
        manifest, arrays = read_manifest(source), read_arrays(source / "arrays")
        users, items = (pd.read_parquet(source / f"{name}.parquet") for name in ("users", "items"))
        if manifest["format"] == 1:
            seen = pd.read_parquet(source / "seen.parquet")
            manifest, arrays, events = format_1.migrate(manifest, arrays, seen, len(users), len(items))
        else:
            events = pd.read_parquet(source / "events.parquet")
    except InputError:
        raise
    except (OSError, ValueError) as error:
        advice = "Restore it from a copy, or run its training command again."
        raise InputError(f"The model in {folder} is damaged or incomplete: {str(error)[:200]}. {advice}") from error

    about = manifest.pop("model")
    config = parse_config(about["resolved"], models.stored(about["resolved"]["model.name"], module))
    shape, arrays = Shape(**about["shape"]), _with_rows(arrays)
    kept = Events.of(events, (shape.users, shape.items), about["counts"])
    params, tables, correction = jax.device_put((arrays["params"], arrays["tables"], arrays["correction"]))
    trust, form = arrays["tables"]["friends"].matrix(shape.users), FileForm(**about["form"])
    data = TrainingData(
        merge(kept, config.data), kept, trust, config.seed, about["split"], config.data.repeats, form.row_order
    )
    scorer = Scorer(models.build(config, shape).scoring, params, tables, data, arrays["head"], correction)
    ids = Vocabulary(pd.Index(users["user"])), Vocabulary(pd.Index(items["item"]))
    run = Run(config, manifest, shape, *ids, items.get("title"), form, about["files"], scorer)
    training, metrics = ({} if name in lost else _record(source / name) for name in _RECORDS)
    if not (training and metrics):
        _log.warning("The curves or the figures of %s are lost. Its model is whole.", folder)
    progress = Progress(**training.get("progress", {}))
    return replace(run, progress=progress, metrics=metrics, test_by_user=training.get("test_by_user", []))


def is_migrated(run: Run, folder: Path) -> bool:
    """Whether the folder holds this very run, in format 1."""
    held = _record(folder / MODEL / MANIFEST)
    return held.get("format") == 1 and format_1.migrated_manifest(held) == run.manifest


def holds(path: Path) -> Path | None:
    """The stored model or checkpoint that a path lies in, if any."""
    for parent in path.parents:
        in_run = parent.name in (MODEL, _NEXT, _EARLIER, "checkpoints") and (parent.parent / MANIFEST).exists()
        if in_run or ((parent / MANIFEST).exists() and (parent / "arrays").is_dir()):
            return parent
    return None


def _record(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _with_rows(tree: Any) -> Any:
    """Rows are stored as dicts of their fields."""
    if not isinstance(tree, dict):
        return tree
    return Rows(**tree) if tree.keys() == set(Rows._fields) else {key: _with_rows(part) for key, part in tree.items()}
