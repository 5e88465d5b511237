"""Tests spend most of their time compiling tiny programs, so they share a cache and skip LLVM's optimisations."""

import os
import shutil
import tempfile
from pathlib import Path

import manual
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    if "PYTEST_XDIST_WORKER" not in os.environ:
        configure_compilation(config)
    from common.correction import discriminator  # JAX reads its environment on import
    from gan_recsys import models

    discriminator.STEPS = 60  # planted patterns need no more, and unoptimised steps are slow

    folder = Path(tempfile.mkdtemp(prefix="gan-recsys-example-"))
    config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
    models.MODELS["example"] = models.import_file(manual.write_example_model(folder / "example.py"))


def configure_compilation(config):
    cache = tempfile.mkdtemp(prefix="gan-recsys-tests-")
    config.add_cleanup(lambda: shutil.rmtree(cache, ignore_errors=True))
    os.environ["JAX_COMPILATION_CACHE_DIR"] = cache
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.05"
    os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"
