"""Reporting epochs: a bar on a terminal or lines in a log, and log.jsonl and TensorBoard scalars in the run folder."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

Record = dict[str, Any]  # "epoch", "seconds", a "loss/NAME" for each update and, now and then, "validation/ndcg@20"

_log = logging.getLogger(__name__)


@contextmanager
def journal(folder: Path | None, past: list[Record], epochs: int, label: str) -> Iterator[Callable[[Record], None]]:
    """Yields a function that reports an epoch. Files restart from `past`, dropping epochs that a crash undid."""
    done = len(past)
    with ExitStack() as stack:
        bar = stack.enter_context(tqdm(desc=label, total=epochs, initial=done, unit="epoch", disable=None))
        if folder:
            from tensorboardX import SummaryWriter  # slow to import

            lines = stack.enter_context((folder / "log.jsonl").open("w", buffering=1))
            lines.writelines(json.dumps(record) + "\n" for record in past)
            board = stack.enter_context(
                SummaryWriter(str(folder / "tensorboard"), purge_step=done + 1, filename_suffix=f".{done}")
            )
        shown: dict[str, str] = {}

        def report(record: Record) -> None:
            figures = {name: value for name, value in record.items() if "/" in name}
            if folder:
                lines.write(json.dumps(record) + "\n")
                for name, value in figures.items():
                    board.add_scalar(name.replace("@", "_at_"), value, record["epoch"])
            if bar.disable:
                text = "  ".join(f"{name} {value:.4f}" for name, value in figures.items())
                _log.info("%s, epoch %d/%d  %s  %.2f s", label, record["epoch"], epochs, text, record["seconds"])
            else:
                shown.update({name: f"{value:.4f}" for name, value in figures.items() if "loss" not in name})
                bar.set_postfix(shown, refresh=False)
                bar.update()

        yield report
