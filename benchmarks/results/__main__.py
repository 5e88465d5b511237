"""Writes docs/results.md and the README's figures from the stored results, after measuring any that are asked for.

python -m benchmarks.results
GAN_RECSYS_DATA=FOLDER python -m benchmarks.results --measure defaults
python -m benchmarks.results --measure fmgan_models --sets cfgan_ciao

Measuring resumes. Rows are tested against those that --workdir has, so measure all of a data set's in one folder.
"""

from pathlib import Path

from benchmarks.results import pages, storing
from benchmarks.results.data_sets import SETS
from benchmarks.results.measuring import measure
from benchmarks.results.plan import TABLES
from launch import command


def main() -> None:
    flags = command.parser(__doc__)
    flags.add_argument("--measure", nargs="+", choices=TABLES, default=[], help="the tables to measure")
    flags.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS), help="only on these data sets")
    flags.add_argument("--workdir", type=Path, default=Path("runs/results"), help="(default: %(default)s)")
    args = flags.parse_args()

    command.hide_epochs()
    for name in args.measure:
        for cell in (cell for cell in TABLES[name].cells if cell.set in args.sets):
            measure(cell, args.workdir)
        storing.store(name, args.workdir)
    for path, text in pages.written().items():
        path.write_text(text, encoding="utf-8")
        print(f"Wrote {path}")


if __name__ == "__main__":
    command.run(main)
