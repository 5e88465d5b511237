"""Writes each item's similar items, from a finished run.

python -m launch.similar --workdir=DIR --output=similar.csv
python -m launch.similar --workdir=DIR --items=260,1196
"""

from collections.abc import Sequence

from launch import command


def main(argv: Sequence[str] | None = None) -> None:
    flags = command.parser(__doc__)
    command.add_run(flags)
    flags.add_argument("--top_n", type=int, default=10, help="the most similar items for an item (default: 10)")
    flags.add_argument("--items", type=command.id_list, help="item ids, separated by commas; by default, all")
    command.add_filters(flags)
    command.add_output(flags)
    args = flags.parse_args(argv)

    table = command.open_run(args).similar_items(args.items, args.top_n, allow=args.allow, deny=args.deny)
    command.deliver(table, args.output)


if __name__ == "__main__":
    command.run(main)
