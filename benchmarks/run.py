"""Times this project beside each peer that is installed, and alone on generated data. Use a quiet machine.

python -m benchmarks.run --torch=PYTHON --implicit=PYTHON --recbole=PYTHON --rectools=PYTHON
python -m benchmarks.run --only=stages --sizes=138000x27000x20000000
"""

import logging
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import stages, steps
from benchmarks.races import Races
from benchmarks.timing import machine
from launch import command

_PEERS = ("torch", "implicit", "recbole", "rectools")
_MODELS = ("fmgan", "mbsgan")
_PARTS = ("torch_fmgan", "torch_mbsgan", "torch_command", "recbole", "implicit", "rectools", "stages")


def main() -> None:
    flags = command.parser(__doc__)
    for name in _PEERS:
        flags.add_argument(f"--{name}", default=sys.executable, metavar="PYTHON", help=f"a Python that has {name}")
    flags.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS)
    flags.add_argument(
        "--sizes", nargs="+", default=["2000x1000x100000", "13800x27000x2000000"], help="USERSxITEMSxRATINGS"
    )
    args = flags.parse_args()

    logging.disable(logging.INFO)
    flops, bandwidth = steps.peaks()
    print(f"{machine()}; {flops / 1e9:.0f} GFLOP/s, {bandwidth / 1e9:.0f} GB/s\n")
    with tempfile.TemporaryDirectory() as scratch:
        races = Races({name: getattr(args, name) for name in _PEERS}, Path(scratch))
        for part in args.only:
            if part == "stages":
                _print_stages(args.sizes, Path(scratch))
            elif _has(races.pythons[needed := part.partition("_")[0]], needed):
                for work, peer, ours, theirs, note in getattr(races, part)():
                    print(
                        f"{work:<44}{_time(ours)}  {peer:<18}{_time(theirs)} {theirs / ours:5.1f}x  {note}", flush=True
                    )
            else:
                print(f"{part}: not run, as {needed} is not installed")


def _print_stages(sizes: list[str], folder: Path) -> None:
    sections = {"Start-up": stages.start_up()}
    sections |= {f"{model}, one long history": stages.long_history(model) for model in _MODELS}
    for size in sizes:
        users, items, ratings = map(int, size.split("x"))
        sections |= {f"{model}, {size}": stages.stages(model, users, items, ratings, folder) for model in _MODELS}
    for title, rows in sections.items():
        print(f"\n{title}")
        for work, seconds, gigabytes in rows:
            print(f"  {work:<42}{_time(seconds)}" + (f" {gigabytes:5.2f} GB" if gigabytes else ""), flush=True)


def _has(python: str, package: str) -> bool:
    check = f"import importlib.util as u, sys; sys.exit(not u.find_spec({package!r}))"
    return subprocess.run([python, "-c", check]).returncode == 0


def _time(seconds: float) -> str:
    return f"{seconds:8.2f} s " if seconds >= 1 else f"{1e3 * seconds:8.1f} ms"


if __name__ == "__main__":
    command.run(main)
