"""An output file never replaces data or a stored model."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from common.data.reading.events import read_later_events
from common.errors import InputError
from gan_recsys import storage
from gan_recsys.output import check_format
from gan_recsys.run import Run

_MOSTLY = 0.5  # of a file's rows: the training file also holds its test rows, and may have grown since


def check_output(path: Path, run: Run, inputs: Mapping[str, Path]) -> None:
    """Refuses an output that cannot be written, or that is one of the named `inputs` or belongs to a run."""
    check_format(path)
    if folder := storage.holds(path.resolve()):
        raise InputError(f"{path} lies in {folder}, which holds a stored model. Write the output elsewhere.")
    if not path.is_file():
        return
    for name, other in (*inputs.items(), *(("one that the run was trained on", Path(file)) for file in run.files)):
        if other.is_file() and other.samefile(path):
            raise InputError(f"--output is the same file as {name}. Choose another name.")
    if _holds_training_rows(path, run):
        raise InputError(f"{path} holds the ratings that the run was trained on. Choose another name for the output.")


def _holds_training_rows(path: Path, run: Run) -> bool:
    """Knows the training file by its content, even if it was moved or was read into a DataFrame first."""
    with path.open("rb") as file:
        if file.read(9) in (b"user,rank", b"user\trank"):  # an earlier list, which may be long
            return False
    settings, muted = replace(run.config.data, rating_column="none", time_column="none"), logging.root.manager.disable
    logging.disable()
    try:
        rows = read_later_events(path, settings, run.form, "ratings")
    except InputError:
        return False
    finally:
        logging.disable(muted)
    user, item = run.users.codes(rows.user), run.items.codes(rows.item)
    return bool(((user >= 0) & (item >= 0) & run.scorer.seen.has(user, item)).mean() >= _MOSTLY)
