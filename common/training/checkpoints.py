"""Arrays on disk, through Orbax. Only the first host writes, and a folder appears only once it is complete."""

import json
import logging
import shutil
import time
from functools import cache
from pathlib import Path
from typing import Any

import jax
from flax import serialization

from common.files import damaged_files, new_folder
from common.training.hosts import is_first_host

_MOST_OVERHEAD = 0.05  # checkpoints of large models are spaced to take at most this share of the time

_log = logging.getLogger(__name__)


@cache
def _checkpointer() -> Any:
    import orbax.checkpoint as ocp  # takes a second, which a run kept in memory does not need to spend

    host = jax.process_index()
    alone = ocp.options.MultiprocessingOptions(primary_host=host, active_processes={host})
    handler = ocp.PyTreeCheckpointHandler(multiprocessing_options=alone, use_compression=False)
    return ocp.Checkpointer(handler, multiprocessing_options=alone)


def write_arrays(path: Path, tree: Any) -> None:
    try:
        _checkpointer().save(path.absolute(), jax.device_get(serialization.to_state_dict(tree)))
    except ValueError as error:  # TensorStore's kind of error for a full disk
        raise OSError(f"{path} cannot be written: {str(error).partition(' [')[0][:300]}") from error


def read_arrays(path: Path) -> dict[str, Any]:
    """What `write_arrays` stored, as nested dicts of NumPy arrays."""
    return _checkpointer().restore(path.absolute())


class Checkpoints:
    """The latest state of an unfinished run."""

    def __init__(self, folder: Path, seconds_between: float) -> None:
        self._folder, self._seconds_between, self._next = folder, seconds_between, 0.0

    def _complete(self) -> list[Path]:
        return sorted((path for path in self._folder.glob("*") if path.name.isdigit()), key=lambda path: int(path.name))

    def due(self) -> bool:
        return time.monotonic() >= self._next

    def save(self, arrays: Any, progress: dict[str, Any]) -> None:
        if not is_first_host():
            return
        start, older, path = time.monotonic(), self._complete(), self._folder / str(progress["epoch"])
        with new_folder(path) as folder:
            if path in older:  # it was damaged, and the run has come this far again
                shutil.rmtree(older.pop(older.index(path)))
            write_arrays(folder / "arrays", arrays)
            (folder / "progress.json").write_text(json.dumps(progress))
        for earlier in older:  # only now is the new one safely on the disk
            shutil.rmtree(earlier)
        spent = time.monotonic() - start
        self._next = start + (self._seconds_between and max(self._seconds_between, spent / _MOST_OVERHEAD))

    def restore(self) -> tuple[dict[str, Any], dict[str, Any]] | None:
        """The latest arrays and progress that are as they were saved, if there are any."""
        for path in reversed(self._complete()):
            if not (damaged := damaged_files(path)):
                return read_arrays(path / "arrays"), json.loads((path / "progress.json").read_bytes())
            _log.warning("The checkpoint %s is damaged (%s), so its epochs are trained again.", path, min(damaged))
        return None
