"""Writes a split for another library: train, validation and test rows, and any trust links.

    python -m launch.split --preset=ml100k --output=split
    python -m launch.split --config.data.ratings=r.csv --config.data.test_fraction=0.2 --output=split

With the same data settings, `launch.compare --models=lists:FILE` judges that library's lists beside ours.
"""

from collections.abc import Sequence
from pathlib import Path

from launch import command


def main(argv: Sequence[str] | None = None) -> None:
    flags = command.parser(__doc__)
    flags.add_argument("--preset", default="custom", help="a data set's name (default: custom, for your own files)")
    flags.add_argument("--output", type=Path, required=True, help="a new or empty folder")
    flags.add_argument("--format", choices=("csv", "tsv", "parquet"), default="csv", help="(default: %(default)s)")
    args, overrides = command.parse_with_overrides(flags, argv)

    from gan_recsys.studies.splits import write_split

    for path, rows in write_split(args.preset, overrides, args.output, args.format).items():
        print(f"Wrote {rows:,} rows to {path}.")


if __name__ == "__main__":
    command.run(main)
