"""FMGAN from the command line: killed, stopped, and spread over devices and hosts."""

import signal
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from commands import finish, read_until, start
from manual import ROOT

import gan_recsys

pytestmark = pytest.mark.xdist_group("processes")

TRAIN = (
    "launch.main",
    "--config=configs/fmgan.py:demo",
    "--config.data.demo_users=90",
    "--config.data.demo_items=50",
    "--config.model.hidden=16",
    "--config.train.batch_size=30",  # which four devices cannot share evenly
    "--config.train.epochs=12",
    "--config.train.validate_every=1",  # so that each epoch has a line to wait for
    "--config.train.checkpoint_seconds=0",
)


def lists(folder):
    return gan_recsys.load(folder).recommend(top_n=5)


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    output = finish(start(*TRAIN, cwd=home))
    assert "Search, epoch 12/12" in output and "\r" not in output and "most popular" in output
    (folder,) = (home / "runs").iterdir()
    return lists(folder)


def test_a_killed_run_resumes_to_the_same_lists(uninterrupted, tmp_path):
    process = start(*TRAIN, f"--workdir={tmp_path}")
    read_until(process, "epoch 3/")  # its checkpoint is being written
    process.kill()
    finish(process, -signal.SIGKILL)
    assert "Resuming after epoch" in finish(start(*TRAIN, f"--workdir={tmp_path}"))
    assert lists(tmp_path).to_csv() == uninterrupted.to_csv()


def test_signals_save_and_the_run_resumes_on_other_devices(uninterrupted, tmp_path):
    for number, devices in ((signal.SIGTERM, 4), (signal.SIGINT, 1)):
        process = start(*TRAIN, f"--workdir={tmp_path}", devices=devices)
        read_until(process, "Search, epoch")
        process.send_signal(number)
        output = finish(process, 128 + number)
        assert "Stopped and saved" in output and "Traceback" not in output
    assert "Resuming after epoch" in finish(start(*TRAIN, f"--workdir={tmp_path}", devices=4))
    np.testing.assert_allclose(lists(tmp_path)["score"], uninterrupted["score"], atol=2e-3)


def test_two_hosts_match_one_and_resume_after_one_is_killed(uninterrupted, tmp_path):
    def start_both():
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            job = f"--coordinator=127.0.0.1:{free.getsockname()[1]}", "--processes=2", f"--workdir={tmp_path}"
        return [start(*TRAIN, *job, f"--process_id={number}") for number in range(2)]

    first, second = start_both()
    try:
        read_until(first, "epoch 3/")
    finally:
        for process in (second, first):  # a scheduler ends the whole job when one of its tasks dies
            process.kill()
            process.communicate()
    first, second = start_both()
    outputs = finish(first), finish(second)
    assert all("Resuming after epoch" in output for output in outputs)
    assert "Run folder" in outputs[0] and "Run folder" not in outputs[1]
    np.testing.assert_allclose(lists(tmp_path)["score"], uninterrupted["score"], atol=2e-3)
    assert pd.read_json(tmp_path / "log.jsonl", lines=True)["epoch"].is_unique


@pytest.mark.parametrize("model", ["fmgan", "fmgan:timed", "mbsgan"])
def test_raw_gradients_agree_on_one_and_four_devices(model):
    assert "agree" in finish(start("raw_gradients", model, devices=4, cwd=ROOT / "tests"))


def test_a_mistake_gets_a_short_message(tmp_path):
    output = finish(start("launch.main", "--config=configs/fmgan.py:demo", "--config.train.epoch=3", cwd=tmp_path), 1)
    assert "Did you mean 'train.epochs'" in output and len(output.splitlines()) == 1
    assert not list(tmp_path.iterdir())


def test_sigterm_ends_a_job_that_is_starting_up():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{free.getsockname()[1]}"
    code = f"from common.training.hosts import *; join_hosts({address!r}, 1, 0); signal.raise_signal(signal.SIGTERM)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, timeout=120).returncode == -signal.SIGTERM
