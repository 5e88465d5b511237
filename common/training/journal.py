"""Reporting epochs: a bar on a terminal or a log line for each validation, and log.jsonl and TensorBoard scalars."""

import json
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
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
            lines = stack.enter_context((folder / "log.jsonl").open("w", buffering=1))
            lines.writelines(json.dumps(record) + "\n" for record in past)
            add_scalars = stack.enter_context(_tensorboard(folder / "tensorboard", done))
        shown: dict[str, str] = {}

        def report(record: Record) -> None:
            figures = {name: value for name, value in record.items() if "/" in name}
            if folder:
                lines.write(json.dumps(record) + "\n")
                add_scalars(figures, record["epoch"])
            validation = {name: f"{value:.4f}" for name, value in figures.items() if name.startswith("validation/")}
            if not bar.disable:
                shown.update(validation)
                bar.set_postfix(shown, refresh=False)
                bar.update()
            elif validation or record["epoch"] == epochs:
                text = "  ".join(f"{name} {value:.4f}" for name, value in figures.items())
                _log.info("%s, epoch %d/%d  %s  %.2f s", label, record["epoch"], epochs, text, record["seconds"])

        yield report


@contextmanager
def _tensorboard(folder: Path, done: int) -> Iterator[Callable[[dict[str, float], int], None]]:
    """Writes on the calling thread. SummaryWriter's own dies on a full disk, and its queue then blocks for good."""
    from tensorboardX.event_file_writer import EventsWriter  # slow to import
    from tensorboardX.proto.event_pb2 import Event, SessionLog
    from tensorboardX.proto.summary_pb2 import Summary

    folder.mkdir(exist_ok=True)
    with closing(EventsWriter(str(folder / "events"), f".{done}")) as writer:
        # On this mark, TensorBoard forgets the later epochs of an earlier process.
        writer.write_event(Event(wall_time=time.time(), step=done + 1, session_log=SessionLog(status=SessionLog.START)))

        def add_scalars(figures: dict[str, float], epoch: int) -> None:
            values = [
                Summary.Value(tag=name.replace("@", "_at_"), simple_value=value) for name, value in figures.items()
            ]
            writer.write_event(Event(wall_time=time.time(), step=epoch, summary=Summary(value=values)))
            writer.flush()

        yield add_scalars
