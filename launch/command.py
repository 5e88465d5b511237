"""What the commands share: flags, logging, and short messages in place of tracebacks.

Each command imports the library inside its `main`, so that `--help` and a mistyped flag answer at once. It imports
`gan_recsys` first, which checks that none of the user's own modules hides ours.
"""

import argparse
import gc
import io
import logging
import signal
import sys
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from absl.flags import argparse_flags

if TYPE_CHECKING:
    import pandas as pd

    from gan_recsys import Recommender

_OVERRIDE = "--config."


def parser(description: str | None) -> argparse.ArgumentParser:
    return argparse_flags.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )


def parse_with_overrides(
    flags: argparse.ArgumentParser, argv: Sequence[str] | None
) -> tuple[argparse.Namespace, dict[str, str]]:
    """Sets aside `--config.KEY=VALUE` and `--config.KEY VALUE`, which are checked once the config is loaded."""
    words, others, overrides = iter(sys.argv[1:] if argv is None else argv), [], {}
    for word in words:
        if word.startswith(_OVERRIDE):
            key, equals, value = word.removeprefix(_OVERRIDE).partition("=")
            overrides[key] = value if equals else next(words, "--")
            if not equals and overrides[key].startswith("--"):
                flags.error(f"{word} needs a value, as in {word}=VALUE")
        else:
            others.append(word)
    return flags.parse_args(others), overrides


def comma_list(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def as_id(text: str) -> str:
    """Under an ASCII locale, Python leaves other bytes of a flag undecoded. They are taken as UTF-8."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def id_list(text: str) -> list[str]:
    return comma_list(as_id(text))


def whole_numbers(text: str) -> list[int]:
    return [int(part) for part in comma_list(text)]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def hide_epochs() -> None:
    """For commands that make many runs and log a line for each."""
    for name in ("common.training.journal", "gan_recsys.fitting", "optuna"):
        logging.getLogger(name).setLevel(logging.ERROR)


def add_output(flags: argparse.ArgumentParser) -> None:
    flags.add_argument("--output", type=Path, help="a .csv, .tsv or .parquet file; by default, a table on the terminal")


def add_run(flags: argparse.ArgumentParser) -> None:
    flags.add_argument("--workdir", type=Path, required=True, help="a finished run folder")
    flags.add_argument("--model", type=Path, help="for a run of your own model: its file")


def add_filters(flags: argparse.ArgumentParser) -> None:
    flags.add_argument("--allow", type=Path, help="a file of the only item ids that may be listed")
    flags.add_argument("--deny", type=Path, help="a file of item ids never to list")


def add_visit(flags: "argparse._ActionsContainer") -> None:
    flags.add_argument("--visit", type=id_list, help="a visitor's item ids, oldest first and separated by commas")


def new_visitor(recommender: "Recommender") -> str:
    """A name that is no known user's, whose history would add to the visit."""
    return next(name for number in count() if (name := f"visitor{number or ''}") not in recommender.users)


def open_run(args: argparse.Namespace) -> "Recommender":
    """Loads the run. Before any work is done, it refuses an output that cannot be written or that would lose data."""
    from gan_recsys import load
    from gan_recsys.overwriting import check_output

    recommender = load(args.workdir, args.model)
    if getattr(args, "output", None):
        inputs = {f"--{name}": path for name, path in vars(args).items() if isinstance(path, Path) and name != "output"}
        check_output(args.output, recommender.run, inputs)
    return recommender


def deliver(table: "pd.DataFrame", output: Path | None, with_titles: bool = False) -> None:
    """Titles show on the terminal. A file keeps to its fixed columns unless they are asked for."""
    from gan_recsys.output import as_text, write_table

    if output is None:
        print(as_text(table))
    else:
        write_table(table if with_titles else table.drop(columns="title", errors="ignore"), output)
        print(f"Wrote {len(table):,} rows to {output}.")


def run(main: Callable[[], None]) -> None:
    """Runs a command, with the library's log on standard error."""
    gc.set_threshold(50_000)  # importing and tracing make millions of objects, nearly all of which stay alive
    handler = logging.StreamHandler()
    for package in ("common", "gan_recsys"):
        logger = logging.getLogger(package)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(logging.INFO)
    logging.getLogger("absl").setLevel(logging.ERROR)  # older Orbax warns of its own threads at every checkpoint
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # an id that the terminal cannot show is spelt out
    try:
        main()
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        sys.stdout = None
    except KeyboardInterrupt as stop:
        print(str(stop) or "Interrupted.", file=sys.stderr)
        sys.exit(128 + getattr(stop, "signal_number", signal.SIGINT))
    except (ImportError, OSError) as error:
        sys.exit(f"Error: {error}")
    except Exception as error:
        from gan_recsys import DivergedError, InputError

        if isinstance(error, MemoryError) or "RESOURCE_EXHAUSTED" in str(error):
            sys.exit(f"Error: out of memory. {str(error)[:200]}")
        if not isinstance(error, InputError | DivergedError):
            raise
        sys.exit(f"Error: {error}")
