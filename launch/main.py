"""Trains a model, prints its figures and leaves a run folder. The same command resumes an interrupted run.

    python -m launch.main --config=configs/fmgan.py:ml1m
    python -m launch.main --config=configs/mbsgan.py:custom --config.data.ratings=r.csv --config.data.trust=t.csv
    python -m launch.main --config=configs/baselines.py:ml1m --config.model.name=ease

Any setting can be changed with --config.KEY=VALUE.
"""

from collections.abc import Sequence
from pathlib import Path

from launch import command


def main(argv: Sequence[str] | None = None) -> None:
    flags = command.parser(__doc__)
    flags.add_argument("--config", required=True, metavar="FILE:PRESET", help="such as configs/fmgan.py:demo")
    flags.add_argument("--workdir", type=Path, help="the run folder; by default, one under runs/ named for the run")
    flags.add_argument(
        "--init_from", type=Path, metavar="RUN", help="an earlier run to start from, on data that has grown"
    )
    flags.add_argument("--show_config", action="store_true", help="print every setting and exit")
    flags.add_argument("--coordinator", metavar="HOST:PORT", help="for several hosts: where process 0 listens")
    flags.add_argument("--processes", type=int, default=1, help="for several hosts: how many processes take part")
    flags.add_argument("--process_id", type=int, default=0, help="for several hosts: this process's number, from 0")
    args, overrides = command.parse_with_overrides(flags, argv)
    if not 0 <= args.process_id < args.processes or (args.processes > 1 and not args.coordinator):
        flags.error("several hosts need --coordinator, --processes and a --process_id below --processes")

    from gan_recsys import models  # isort: split

    from common.data.loading import load_dataset, load_titles
    from common.evaluation.summary import summary
    from common.training import hosts
    from gan_recsys.configuration import load_config
    from gan_recsys.fitting import fit_dataset

    config = load_config(args.config, overrides)
    if args.show_config:
        print("\n".join(f"{key}={value}" for key, value in config.as_json().items()))
        return
    if args.coordinator:
        hosts.join_hosts(args.coordinator, args.processes, args.process_id)
    dataset, titles = load_dataset(config.data, social=models.is_social(config)), load_titles(config.data)
    recommender = fit_dataset(
        config, dataset, args.workdir or Path("runs"), titles, subfolder=not args.workdir, init_from=args.init_from
    )
    if hosts.is_first_host():
        print(f"\n{recommender}\n{summary(recommender.metrics)}")
        own = "" if config.model_name in models.MODELS else f" --model={config.module.__file__}"
        print(f"\nFor lists: python -m launch.recommend --workdir={recommender.folder}{own} --output=recs.csv")


if __name__ == "__main__":
    command.run(main)
