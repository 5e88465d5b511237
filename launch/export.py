"""Writes a finished run's vectors with their ids, as users.parquet and items.parquet.

python -m launch.export --workdir=DIR --folder=vectors
"""

from collections.abc import Sequence
from pathlib import Path

from launch import command


def main(argv: Sequence[str] | None = None) -> None:
    flags = command.parser(__doc__)
    command.add_run(flags)
    flags.add_argument("--folder", type=Path, required=True, help="a new or empty folder")
    args = flags.parse_args(argv)

    exported = command.open_run(args).export_vectors(args.folder)
    print(f"Wrote the vectors of {len(exported.users):,} users and {len(exported.items):,} items to {args.folder}.")
    print(f"Their products find {exported.overlap:.0%} of the model's own top 10.")


if __name__ == "__main__":
    command.run(main)
