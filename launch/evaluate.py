"""Prints, as JSON, a finished run's figures on rows that it has not learnt from.

python -m launch.evaluate --workdir=DIR --test=next_month.csv
"""

import json
from collections.abc import Sequence
from pathlib import Path

from launch import command


def main(argv: Sequence[str] | None = None) -> None:
    flags = command.parser(__doc__)
    command.add_run(flags)
    flags.add_argument("--test", type=Path, required=True, help="a ratings file")
    flags.add_argument("--cutoffs", type=int, nargs="+", default=[3, 5, 10, 20], help="list lengths to judge")
    flags.add_argument("--popularity_penalty", type=float, default=0.0, help="as in launch.recommend")
    args = flags.parse_args(argv)

    print(json.dumps(command.open_run(args).evaluate(args.test, args.cutoffs, args.popularity_penalty), indent=2))


if __name__ == "__main__":
    command.run(main)
