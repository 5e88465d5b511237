"""A run folder belongs to one set of settings and data, and to one process at a time."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from common.config import Config
from common.data.dataset import Dataset
from common.errors import InputError
from common.files import PARTIAL, write_json

FORMAT = 1
MANIFEST = "run.json"
_LOCK = ".lock"
# These may change between visits: files may move, since their contents are compared.
_FREE = ("data.ratings", "data.trust", "data.test", "data.titles", "train.epochs", "train.checkpoint_seconds")


def manifest_of(config: Config, dataset: Dataset, epochs: int) -> dict[str, Any]:
    """What a run folder records about its owner."""
    digest = hashlib.sha256()
    for ids in (dataset.users, dataset.items):
        digest.update(pd.util.hash_pandas_object(ids.astype(str)).to_numpy().tobytes())
    for rows in (dataset.train, dataset.validation, dataset.test):
        digest.update(len(rows).to_bytes(8))
        for column in (rows.user, rows.item, rows.rating):
            digest.update(column.tobytes())
    for part in dataset.trust.nonzero():
        digest.update(part.astype("int64").tobytes())
    return {"format": FORMAT, "settings": config.as_json(), "epochs": epochs, "data": digest.hexdigest()}


def default_folder(manifest: dict[str, Any], parent: Path) -> Path:
    """A folder that the same command finds again and that other settings or data do not share."""
    settings = manifest["settings"]
    identity = json.dumps([_binding(settings), manifest["epochs"], manifest["data"]], sort_keys=True)
    return (
        parent / f"{settings['model.name']}-{settings['data.name']}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"
    )


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        version = manifest["format"]
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        raise InputError(f"{folder} is not a run folder: it has no readable {MANIFEST}.") from None
    if version != FORMAT:
        raise InputError(
            f"{folder} is in format {version}, and this release reads format {FORMAT}. Upgrade gan-recsys."
        )
    return manifest


@contextmanager
def claim(folder: Path, manifest: dict[str, Any]) -> Iterator[None]:
    """Locks a folder that is new, empty or this run's own. Any other is refused and left as it is."""
    _check(folder, manifest)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"{folder} is in use by another process.") from None
    with lock:
        _check(folder, manifest)  # another run may have come and gone before the lock was taken
        write_json(folder / MANIFEST, manifest)
        yield


def _check(folder: Path, manifest: dict[str, Any]) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file. Choose another folder.")
    if not (folder / MANIFEST).exists():
        leftovers = {folder / _LOCK, *folder.glob(f".{MANIFEST}.*{PARTIAL}")}
        if set(folder.glob("*")) - leftovers:
            raise InputError(f"{folder} holds files that are not a run. Choose a new or empty folder.")
        return
    held = read_manifest(folder)
    if {path.name for path in folder.iterdir()} <= {MANIFEST, _LOCK}:
        return  # that run was refused before it began, so there is nothing to lose
    theirs, ours = _binding(held["settings"]), _binding(manifest["settings"])
    if theirs.get("purpose") != ours.get("purpose"):
        raise InputError(f"{folder} was made by another command. Choose another folder.")
    changes = [f"{key}={value}, not {ours[key]}" for key, value in theirs.items() if ours.get(key, value) != value]
    if changes:
        raise InputError(f"{folder} holds a run with other settings ({'; '.join(changes)}). Choose another folder.")
    if held["data"] != manifest["data"]:
        raise InputError(f"{folder} holds a run on other data. Choose another folder.")
    if held["epochs"] > manifest["epochs"]:
        raise InputError(f"{folder} holds a longer run (train.epochs={held['epochs']}). Choose another folder.")


def _binding(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key not in _FREE}
