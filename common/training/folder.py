"""A run folder belongs to one set of settings, data and code, and to one process at a time."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from common.data.settings import FILES
from common.errors import InputError
from common.files import PARTIAL, write_json
from common.training.lock import HEARTBEAT, LOCK, locked

FORMAT = 2
MANIFEST = "run.json"
MODEL = "model"  # the folder of the finished model, which has a manifest of its own
# These may change between visits: files may move, since their contents are compared.
_FREE = (*(f"data.{role}" for role in FILES), "train.epochs", "train.checkpoint_seconds", "tuned_on")


def new_manifest(settings: dict[str, Any], epochs: int, data: str, code: str) -> dict[str, Any]:
    """What a run folder records about its owner: the settings as they were given, and digests of the data and code."""
    return {"format": FORMAT, "settings": settings, "epochs": epochs, "data": data, "code": code}


def default_folder(manifest: dict[str, Any], parent: Path) -> Path:
    """A folder that the same command finds again and that other settings, data or code do not share."""
    settings = manifest["settings"]
    identity = json.dumps(manifest | {"settings": _binding(settings)}, sort_keys=True)
    return (
        parent / f"{settings['model.name']}-{settings['data.name']}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"
    )


def read_manifest(folder: Path) -> dict[str, Any]:
    """A folder's manifest or, if that is lost, its finished model's."""
    for path in (folder / MANIFEST, folder / MODEL / MANIFEST):
        try:
            manifest = json.loads(path.read_bytes())
            version = manifest["format"]
        except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
            continue
        if version not in range(1, FORMAT + 1):
            raise InputError(
                f"{folder} is in format {version}, and this release reads up to {FORMAT}. Upgrade gan-recsys."
            )
        if {"settings", "epochs", "data"} <= manifest.keys():
            return manifest
    raise InputError(f"{folder} is not a run folder: it has no readable {MANIFEST}.")


@contextmanager
def claim(folder: Path, manifest: dict[str, Any]) -> Iterator[None]:
    """Locks a folder that is new, empty or this run's own. Any other is refused and left as it is."""
    _check(folder, manifest)
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        _check(folder, manifest)  # another run may have come and gone before the lock was taken
        write_json(folder / MANIFEST, manifest)
        yield


def _check(folder: Path, manifest: dict[str, Any]) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file. Choose another folder.")
    contents = set(folder.glob("*")) - {folder / LOCK, folder / HEARTBEAT, *folder.glob(f".{MANIFEST}.*{PARTIAL}")}
    if not contents:
        return
    if not (folder / MANIFEST).exists() and not (folder / MODEL / MANIFEST).exists():
        raise InputError(f"{folder} holds files that are not a run. Choose a new or empty folder.")
    held = read_manifest(folder)
    if contents == {folder / MANIFEST}:
        return  # that run was refused before it began, so there is nothing to lose
    theirs, ours = _binding(held["settings"]), _binding(manifest["settings"])
    if theirs.get("purpose") != ours.get("purpose"):
        raise InputError(f"{folder} was made by another command. Choose another folder.")
    changes = [f"{key}={value}, not {ours[key]}" for key, value in theirs.items() if ours.get(key, value) != value]
    if changes and held["format"] == FORMAT:
        raise InputError(f"{folder} holds a run with other settings ({'; '.join(changes)}). Choose another folder.")
    if held.get("code") != manifest["code"]:
        raise InputError(
            f"{folder} holds a run of other code: the model or the training loop has changed since. "
            "A finished model there still loads. Choose another folder."
        )
    if held["data"] != manifest["data"]:
        raise InputError(f"{folder} holds a run on other data. Choose another folder.")
    if held["epochs"] > manifest["epochs"]:
        raise InputError(f"{folder} holds a longer run (train.epochs={held['epochs']}). Choose another folder.")


def _binding(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key not in _FREE}
