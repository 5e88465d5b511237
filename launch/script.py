"""The `gan-recsys` script: one name for all the commands."""

import importlib
import sys

from launch import command

COMMANDS = {
    "train": ("main", "train a model; the default command"),
    "recommend": ("recommend", "write top-N lists from a run"),
    "similar": ("similar", "write each item's similar items"),
    "explain": ("explain", "show why a user is recommended an item"),
    "export": ("export", "write a run's user and item vectors"),
    "evaluate": ("evaluate", "judge a run on further rows"),
    "rate": ("rate", "predict ratings from a run that has them"),
    "friends": ("friends", "suggest friends from an MBSGAN run"),
    "tune": ("tune", "search a model's settings on validation rows"),
    "compare": ("compare", "compare models on one split, with a report"),
    "split": ("split", "write a comparison's split for another library"),
    "reproduce": ("reproduce", "run a paper's experiments"),
}


def main() -> None:
    words = sys.argv[1:]
    if words and words[0].startswith("--") and words[0] != "--help":
        words = ["train", *words]
    if not words or words[0] not in COMMANDS:
        listed = "".join(f"\n  {name:<10} {purpose}" for name, (_, purpose) in COMMANDS.items())
        asked = words[:1] in (["-h"], ["--help"])
        print(f"usage: gan-recsys COMMAND [--help] [FLAGS]\n{listed}", file=sys.stdout if asked else sys.stderr)
        sys.exit(0 if asked else 2)
    sys.argv = [f"gan-recsys {words[0]}", *words[1:]]
    command.run(importlib.import_module(f"launch.{COMMANDS[words[0]][0]}").main)
