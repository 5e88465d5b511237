"""Compares models on one split, and writes its tables and report.html. The same command resumes.

    python -m launch.compare --preset=ml100k --models=fmgan,ease,ials,itempop --seeds=0,1,2
    python -m launch.compare --config.data.ratings=r.csv --models=fmgan,fmgan:model.filter=false,tuned/best.py

--config.data.KEY=VALUE and --config.train.KEY=VALUE apply to every model.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

from launch import command


def main(argv: Sequence[str] | None = None) -> None:
    flags = command.parser(__doc__)
    flags.add_argument("--preset", default="custom", help="a data set's name (default: custom, for your own files)")
    flags.add_argument(
        "--models",
        type=command.comma_list,
        help="names, files of your own models or tuned config files, each with any :model.KEY=VALUE, "
        "or lists:FILE for another library's lists "
        "(default: fmgan,ease,ials,itempop, and the timed rivals if the data has times)",
    )
    flags.add_argument("--seeds", type=command.whole_numbers, default="0,1,2", help="(default: %(default)s)")
    flags.add_argument("--trials", type=command.positive, default=0, help="first tune every model with this budget")
    flags.add_argument(
        "--metrics",
        type=command.comma_list,
        help="of ndcg, precision, recall, mrr and hit_rate (default: ndcg,recall)",
    )
    flags.add_argument("--cutoffs", type=command.whole_numbers, help="(default: 5,10,20)")
    flags.add_argument("--workdir", type=Path, help="for the runs and the report (default: runs/compare-PRESET)")
    args, overrides = command.parse_with_overrides(flags, argv)
    if args.models == [] or not args.seeds:
        flags.error("--models and --seeds must not be empty")

    from gan_recsys.studies.comparing import compare
    from gan_recsys.studies.outcomes import Figures
    from gan_recsys.studies.report import reserve, text_report, write_report
    from gan_recsys.studies.standings import Standings

    command.hide_epochs()
    folder = args.workdir or Path(f"runs/compare-{args.preset}")
    reserve(folder)
    figures = Figures(**{name: given for name in Figures._fields if (given := getattr(args, name)) is not None})
    comparison = compare(args.models, args.preset, overrides, args.seeds, folder, args.trials, figures=figures)
    standings = Standings.of(comparison)
    write_report(standings, f"Models compared on {overrides.get('data.ratings', args.preset)}", folder)
    print(f"\n{text_report(standings)}\nThe full report is {folder / 'report.html'}")
    if standings.failures:
        sys.exit(1)


if __name__ == "__main__":
    command.run(main)
