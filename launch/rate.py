"""Predicts ratings of given (user, item) pairs from a finished MBSGAN run.

python -m launch.rate --workdir=DIR --pairs=pairs.csv --output=ratings.csv
"""

from collections.abc import Sequence
from pathlib import Path

from launch import command


def main(argv: Sequence[str] | None = None) -> None:
    flags = command.parser(__doc__)
    command.add_run(flags)
    flags.add_argument("--pairs", type=Path, required=True, help="a file with a user and an item in each row")
    command.add_output(flags)
    args = flags.parse_args(argv)

    command.deliver(command.open_run(args).predict_ratings(args.pairs), args.output)


if __name__ == "__main__":
    command.run(main)
