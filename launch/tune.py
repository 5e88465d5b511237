"""Searches a model's settings on validation rows, and writes the best as a config file. The same command resumes.

    python -m launch.tune --config=configs/fmgan.py:ml100k --trials=20 --workdir=DIR
    python -m launch.main --config=DIR/best.py

A setting given with --config.KEY=VALUE is held fixed.
"""

from collections.abc import Sequence
from pathlib import Path

from launch import command


def main(argv: Sequence[str] | None = None) -> None:
    flags = command.parser(__doc__)
    flags.add_argument("--config", required=True, metavar="FILE:PRESET", help="such as configs/fmgan.py:demo")
    flags.add_argument("--trials", type=command.positive, default=20, help="the budget, for any model (default: 20)")
    flags.add_argument("--workdir", type=Path, help="the search's folder; by default, one under runs/tuning/")
    args, overrides = command.parse_with_overrides(flags, argv)

    from gan_recsys import models  # isort: split

    from common.data.loading import load_dataset
    from gan_recsys.configuration import load_config
    from gan_recsys.studies.tuning import tune

    command.hide_epochs()
    config = load_config(args.config, overrides)
    dataset = load_dataset(config.data, social=models.is_social(config))
    _, best = tune(
        config, dataset, args.trials, args.workdir or Path("runs/tuning"), overrides, subfolder=not args.workdir
    )
    print(f"To train with the best settings: python -m launch.main --config={best}")


if __name__ == "__main__":
    command.run(main)
