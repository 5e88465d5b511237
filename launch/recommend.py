"""Writes top-N lists from a finished run.

python -m launch.recommend --workdir=DIR --top_n=20 --output=recs.csv
python -m launch.recommend --workdir=DIR --users=alice,bob
python -m launch.recommend --workdir=DIR --history=new_users.csv
python -m launch.recommend --workdir=DIR --visit=260,1196
"""

from collections.abc import Sequence
from pathlib import Path

from launch import command


def main(argv: Sequence[str] | None = None) -> None:
    flags = command.parser(__doc__)
    command.add_run(flags)
    flags.add_argument("--top_n", type=int, default=10, help="the most items for a user (default: 10)")
    who = flags.add_mutually_exclusive_group()
    who.add_argument("--users", type=command.id_list, help="user ids, separated by commas; by default, everyone")
    who.add_argument("--users_file", type=Path, help="a file of user ids, one to a line")
    history = flags.add_mutually_exclusive_group()
    command.add_visit(history)
    history.add_argument("--history", type=Path, help="rows of new users, or further rows of known ones")
    flags.add_argument("--friends", type=Path, help="whom those users trust, for MBSGAN")
    command.add_filters(flags)
    flags.add_argument("--popularity_penalty", type=float, default=0.0, help="favours the long tail; try 0.1 to 0.5")
    flags.add_argument(
        "--unknown",
        choices=("error", "popular"),
        default="error",
        help="refuse unknown ids, or skip unknown items and give unknown users a labelled most-popular list",
    )
    flags.add_argument("--titles", type=Path, help="an item file, to add a title column")
    command.add_output(flags)
    args = flags.parse_args(argv)
    if args.visit is not None and (args.users or args.users_file):
        flags.error("--visit is a new visitor's. To add to known users' histories, give --history")

    recommender = command.open_run(args)
    lists = recommender.recommend(
        args.users_file or args.users,
        args.top_n,
        history=args.history if args.visit is None else {command.new_visitor(recommender): args.visit},
        friends=args.friends,
        allow=args.allow,
        deny=args.deny,
        popularity_penalty=args.popularity_penalty,
        unknown=args.unknown,
        titles=args.titles,
    )
    command.deliver(lists, args.output, with_titles=bool(args.titles))


if __name__ == "__main__":
    command.run(main)
