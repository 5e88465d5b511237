"""Timing calls and whole processes."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import jax
import psutil

ROOT = Path(__file__).parent.parent


class Process(NamedTuple):
    seconds: float
    gigabytes: float  # the peak of resident memory; on Linux, never less than what this process holds
    output: str


def seconds(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    jax.block_until_ready(call())
    return time.perf_counter() - start


def process(*words: Any, folder: Path | None = None) -> Process:
    """Runs a program to its end, with no compilation cache."""
    environment = os.environ | {"PYTHONPATH": str(ROOT), "JAX_ENABLE_COMPILATION_CACHE": "false"}
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        child = subprocess.Popen(list(map(str, words)), cwd=folder, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        elapsed = time.perf_counter() - start
        log.seek(0)
        output = log.read()
    if status:
        raise RuntimeError(f"{words} failed:\n{output[-2000:]}")
    return Process(elapsed, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6), output)


def command(name: str, *flags: Any) -> Process:
    return process(sys.executable, "-m", f"launch.{name}", *flags)


def peer(python: str, script: str, folder: Path | None = None, **arguments: Any) -> dict[str, float]:
    """What a peer's script reports, and under "process" how long it ran."""
    ran = process(python, ROOT / "benchmarks" / "peers" / f"{script}.py", json.dumps(arguments), folder=folder)
    return json.loads(ran.output.splitlines()[-1]) | {"process": ran.seconds}


def machine() -> str:
    memory = psutil.virtual_memory().total / 1e9
    devices = f"{jax.device_count()} x {jax.devices()[0].device_kind}"
    return (
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GB, "
        f"{devices}; Python {platform.python_version()}, JAX {version('jax')}"
    )
