"""Predicts ratings of given (user, item) pairs from a finished MBSGAN run.

python -m launch.rate --workdir=DIR --pairs=pairs.csv --output=ratings.csv
"""

from collections.abc import Sequence
from pathlib import Path

from launch import command


def main(argv: Sequence[str] | None = None) -> None:
    flags = command.parser(__doc__)
    flags.add_argument("--workdir", type=Path, required=True, help="a finished run folder")
    flags.add_argument("--pairs", type=Path, required=True, help="a file with a user and an item in each row")
    command.add_output(flags)
    args = flags.parse_args(argv)

    from gan_recsys import load

    command.check_output(args)
    command.deliver(load(args.workdir).predict_ratings(args.pairs), args.output)


if __name__ == "__main__":
    command.run(main)
