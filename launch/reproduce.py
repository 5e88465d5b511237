"""Runs a paper's experiments and writes a report for each. The same command resumes, and reports share their runs.

python -m launch.reproduce --paper=fmgan
python -m launch.reproduce --paper=mbsgan --experiments=models --presets=filmtrust
python -m launch.reproduce --paper=mbsgan --quick
"""

import sys
from collections.abc import Sequence
from pathlib import Path

from launch import command


def main(argv: Sequence[str] | None = None) -> None:
    flags = command.parser(__doc__)
    flags.add_argument("--paper", required=True, choices=("fmgan", "mbsgan"))
    for name in ("experiments", "presets", "models"):
        flags.add_argument(f"--{name}", type=command.comma_list, default=[], help=f"run only these {name}")
    flags.add_argument("--seeds", type=command.whole_numbers, default=[], help="(default: 0,1,2; on large sets, 0)")
    flags.add_argument("--trials", type=command.positive, default=0, help="first tune every model with this budget")
    flags.add_argument("--quick", action="store_true", help="one epoch of two models each, on tiny generated data")
    flags.add_argument("--workdir", type=Path, default=Path("runs/reproduce"), help="(default: %(default)s)")
    args, overrides = command.parse_with_overrides(flags, argv)

    from gan_recsys.studies.report import text_report
    from gan_recsys.studies.reproducing import reproduce

    command.hide_epochs()
    options = {name: getattr(args, name) for name in ("experiments", "presets", "models", "seeds", "trials", "quick")}
    failed = False
    for title, standings in reproduce(args.paper, args.workdir, overrides=overrides, **options):
        print(f"\n== {title}\n\n{text_report(standings)}", flush=True)
        failed |= bool(standings.failures)
    print(f"\nThe reports are in {args.workdir / args.paper}")
    if failed:
        sys.exit(1)


if __name__ == "__main__":
    command.run(main)
