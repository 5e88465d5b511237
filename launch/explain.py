"""Shows the items of a user's history that most raise an item's score.

python -m launch.explain --workdir=DIR --user=alice --item=1721
python -m launch.explain --workdir=DIR --visit=260,1196 --item=1210
"""

from collections.abc import Sequence

from launch import command


def main(argv: Sequence[str] | None = None) -> None:
    flags = command.parser(__doc__)
    command.add_run(flags)
    command.add_visit(flags)
    flags.add_argument("--user", type=command.as_id, help="a known user, whom any --visit adds to")
    flags.add_argument("--item", type=command.as_id, required=True, help="the item to explain")
    flags.add_argument("--top_n", type=int, default=5, help="the most reasons (default: 5)")
    command.add_output(flags)
    args = flags.parse_args(argv)
    if args.user is None and not args.visit:
        flags.error("give --user or --visit")

    recommender = command.open_run(args)
    user = command.new_visitor(recommender) if args.user is None else args.user
    reasons = recommender.explain(user, args.item, args.top_n, history={user: args.visit} if args.visit else None)
    command.deliver(reasons, args.output)


if __name__ == "__main__":
    command.run(main)
