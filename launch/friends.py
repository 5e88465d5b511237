"""Suggests whom users might trust, from a finished MBSGAN run.

python -m launch.friends --workdir=DIR --users=alice,bob --top_n=5
"""

from collections.abc import Sequence

from launch import command


def main(argv: Sequence[str] | None = None) -> None:
    flags = command.parser(__doc__)
    command.add_run(flags)
    flags.add_argument("--top_n", type=int, default=10, help="the most suggestions for a user (default: 10)")
    flags.add_argument("--users", type=command.id_list, help="user ids, separated by commas; by default, everyone")
    command.add_output(flags)
    args = flags.parse_args(argv)

    command.deliver(command.open_run(args).suggest_friends(args.users, args.top_n), args.output)


if __name__ == "__main__":
    command.run(main)
