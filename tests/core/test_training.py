"""The loop and its run folder, with a small model."""

import io
import json
import shutil
import sys
from contextlib import nullcontext
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import planted
import psutil
import pytest
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st

import gan_recsys
from common import files
from common.model import memory
from common.training import hosts, lock
from common.training.checkpoints import Checkpoints
from common.training.devices import deal
from common.training.journal import journal
from gan_recsys import DivergedError, InputError, models, storage

pytestmark = pytest.mark.xdist_group("training")


def fit(workdir=None, ratings=None, test=None, **changes):
    settings = {"train.epochs": 4, "train.checkpoint_seconds": 0} | {
        k.replace("__", "."): v for k, v in changes.items()
    }
    ratings = planted.ratings() if ratings is None else ratings
    return gan_recsys.fit(ratings, "example", test=test, settings=settings, workdir=workdir)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return fit(tmp_path_factory.mktemp("finished"))


@pytest.fixture
def copied(finished, tmp_path):
    return Path(shutil.copytree(finished.folder, tmp_path / "moved"))


@given(st.integers(1, 300), st.integers(1, 70), st.integers(1, 8))
def test_batches_hold_each_example_once_whatever_the_device_count(count, batch_size, devices):
    def batches(devices):
        return [sorted(step[step >= 0]) for step in deal(np.arange(count), batch_size, devices).swapaxes(0, 1)]

    assert batches(devices) == batches(1)
    assert sorted(sum(batches(1), [])) == list(range(count))
    assert all(0 < len(batch) <= batch_size for batch in batches(1))


def test_a_finished_folder_is_movable_and_holds_only_the_result(finished, copied):
    pd.testing.assert_frame_equal(gan_recsys.load(copied).recommend(), finished.recommend())
    names = {path.name for path in copied.iterdir()} - {".lock"}
    assert names == {"run.json", "metrics.json", "log.jsonl", "tensorboard", "model"}
    assert not any(data.startswith((b"\x80\x04", b"\x80\x05")) for data in contents(copied).values())  # pickles
    epochs = [json.loads(line)["epoch"] for line in (copied / "log.jsonl").read_text().splitlines()]
    assert epochs == list(range(1, finished.metrics["protocol"]["epochs"] + 1))
    assert any(b"validation/ndcg_at_20" in data for data in contents(copied / "tensorboard").values())


def test_the_final_model_has_learnt_from_every_row(finished):
    assert len(finished.run.scorer.seen) == len(planted.ratings())
    assert finished.metrics["protocol"]["epochs"] > 4 and "test" not in finished.metrics


def test_test_rows_change_nothing(finished):
    test = pd.DataFrame({"user": ["u0", "u1"], "item": ["i1", "unheard of"]})
    tested = fit(test=test)
    pd.testing.assert_frame_equal(tested.recommend(), finished.recommend(), check_exact=True)
    assert tested.metrics["test"]["users"] == 2


def test_the_seed_changes_the_model_and_not_the_split(finished):
    other = fit(seed=1)
    assert other.run.manifest["data"] == finished.run.manifest["data"]
    assert not other.recommend().equals(finished.recommend())


def test_a_failure_at_any_change_to_the_folder_is_resumed_exactly(finished, tmp_path, monkeypatch):
    """Each attempt gets one rename further than the folder has been before."""
    rename, reached, failures = Path.rename, set(), []

    def failing_rename(source, target):
        if (name := (source.name, Path(target).name)) not in reached and Path(target).parent.name != "arrays":
            reached.add(name)
            raise OSError("killed")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", failing_rename)
    while True:
        try:
            resumed = fit(tmp_path)
            break
        except OSError as error:
            failures.append(str(error))
            assert failures == ["killed"] * len(reached)
    assert len(failures) >= 7  # five checkpoints, the model and its move into place
    pd.testing.assert_frame_equal(resumed.recommend(), finished.recommend(), check_exact=True)
    pd.testing.assert_frame_equal(resumed.curves.drop(columns="seconds"), finished.curves.drop(columns="seconds"))
    assert (tmp_path / "metrics.json").exists() and not (tmp_path / "checkpoints").exists()


def test_more_epochs_go_on_from_a_finished_run_and_keep_it(finished, copied):
    longer = fit(copied, train__epochs=7)
    pd.testing.assert_frame_equal(longer.curves.iloc[: len(finished.curves)], finished.curves)
    assert len(longer.curves) == len(finished.curves) + 3
    pd.testing.assert_frame_equal(gan_recsys.load(copied).recommend(), longer.recommend())
    pd.testing.assert_frame_equal(gan_recsys.load(copied / "earlier/epochs-4").recommend(), finished.recommend())


def test_early_stopping():
    stopped = fit(train__epochs=500, train__patience=4)
    curve, best = stopped.curves["validation/ndcg@20"].dropna(), stopped.metrics["protocol"]["best_epoch"]
    assert curve.index[-1] == best + 4 < 500 and curve[best] == curve.max()
    assert stopped.metrics["validation"]["ndcg@20"] == pytest.approx(curve.max())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 1}, r"other settings \(seed=0, not 1\)"),
        ({"train__epochs": 2}, "longer run"),
        ({"ratings": planted.ratings(seed=1)}, "other data"),
    ],
)
def test_another_runs_folder_is_refused_and_left_alone(copied, changes, message):
    before = contents(copied)
    with pytest.raises(InputError, match=message):
        fit(copied, **changes)
    assert contents(copied) == before


def test_unrelated_busy_and_unknown_folders_are_refused(copied, tmp_path):
    with FileLock(copied / ".lock"), pytest.raises(InputError, match="in use"):
        fit(copied)
    with pytest.raises(InputError, match="not a run"):
        fit(tmp_path)
    with pytest.raises(InputError, match="not a run folder"):
        gan_recsys.load(tmp_path / "mistyped")
    assert [path.name for path in tmp_path.iterdir()] == ["moved"]
    shutil.rmtree(copied / "model" / "arrays")
    with pytest.raises(InputError, match="damaged"):
        gan_recsys.load(copied)
    for manifest in (copied / "run.json", copied / "model" / "run.json"):
        manifest.write_text('{"format": 99}')
    with pytest.raises(InputError, match="format 99"):
        gan_recsys.load(copied)


def test_a_loss_that_is_not_finite_names_its_step_and_keeps_the_checkpoint(tmp_path, monkeypatch):
    build = models.MODELS["example"].build

    def diverging(settings, shape):
        model = build(settings, shape)
        (update,) = model.learning.updates

        def loss(params, generated, tables, batch):
            return update.loss(params, generated, tables, batch) * jnp.where(batch.epoch == 2, jnp.nan, 1)

        return model._replace(learning=model.learning._replace(updates=(update._replace(loss=loss),)))

    monkeypatch.setattr(models.MODELS["example"], "build", diverging)
    with pytest.raises(DivergedError, match="likelihood loss is not finite at step 1 of epoch 3"):
        fit(tmp_path)
    assert [path.name for path in (tmp_path / "checkpoints").iterdir()] == ["2"]
    with pytest.raises(InputError, match="has not finished"):
        gan_recsys.load(tmp_path)


def test_a_model_too_large_for_memory_is_refused_and_its_folder_stays_free(tmp_path):
    ratings = pd.DataFrame({"user": np.arange(100_000) % 50, "item": np.arange(100_000), "rating": 5})
    with pytest.raises(InputError, match="GB.*model.hidden"):
        gan_recsys.fit(ratings, "fmgan_paper", preset="ml1m", settings={"model.hidden": 120_000}, workdir=tmp_path)
    assert gan_recsys.fit(planted.ratings(), "itempop", workdir=tmp_path).folder == tmp_path


@pytest.mark.parametrize("name", ["arrays", "events.parquet", "users.parquet", "run.json"])
def test_a_zeroed_block_is_found_and_training_again_mends_it(finished, copied, name):
    path = copied / "model" / name
    path = max(path.rglob("*"), key=lambda file: file.is_file() and file.stat().st_size) if path.is_dir() else path
    data = path.read_bytes()
    path.write_bytes(
        data[: len(data) // 2]
        + bytes(64 * [0 if any(data[len(data) // 2 :][:64]) else 1])
        + data[len(data) // 2 + 64 :]
    )
    with pytest.raises(InputError, match="damaged"):
        gan_recsys.load(copied)
    fit(copied)
    pd.testing.assert_frame_equal(gan_recsys.load(copied).recommend(), finished.recommend())
    assert (copied / "earlier" / "damaged-1").is_dir()


@pytest.mark.parametrize("name", ["model/training.json", "model/metrics.json", "metrics.json", "run.json"])
@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.write_text("")])
def test_a_lost_record_leaves_the_folder_usable(finished, copied, name, lose):
    lose(copied / name)
    pd.testing.assert_frame_equal(gan_recsys.load(copied).recommend(), finished.recommend())
    assert fit(copied).metrics["validation"] == finished.metrics["validation"]


@pytest.fixture
def unfinished(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(storage, "write_run", lambda *given: 1 / 0)
        fit(tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", ["progress.json", "checksums.json"])
def test_a_damaged_checkpoint_is_trained_again(finished, unfinished, name):
    (path,) = unfinished.glob(f"checkpoints/*/{name}")
    path.write_text("")
    pd.testing.assert_frame_equal(fit(unfinished).recommend(), finished.recommend(), check_exact=True)


def test_a_checkpoint_is_on_the_disk_before_the_last_one_goes(tmp_path, monkeypatch):
    steps, remove = [], shutil.rmtree
    checkpoints = Checkpoints(tmp_path, 0)
    checkpoints.save({"weights": np.ones(3)}, {"epoch": 1})
    monkeypatch.setattr(files, "sync", lambda path: steps.append(path.name))
    monkeypatch.setattr(
        shutil, "rmtree", lambda path, **options: steps.append(f"remove {Path(path).name}") or remove(path, **options)
    )
    checkpoints.save({"weights": np.ones(3)}, {"epoch": 2})
    before = steps[: steps.index("remove 1")]
    assert {path.name for path in (tmp_path / "2").rglob("*")} | {tmp_path.name} <= set(before)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_an_error_and_no_hang(tmp_path, monkeypatch):
    monkeypatch.setattr("tensorboardX.record_writer.open_file", lambda path: io.FileIO("/dev/full", "w"))
    with pytest.raises(OSError, match="No space"), journal(tmp_path, [], 100, "Search") as report:
        for epoch in range(100):
            report({"epoch": epoch, "seconds": 0, "loss/a": 1.0})


@pytest.mark.parametrize("beats", [False, True])
def test_a_lock_is_taken_over_only_if_its_holder_shows_no_life(tmp_path, monkeypatch, beats):
    heartbeat, holder = tmp_path / lock.HEARTBEAT, {"host": "a machine that was pre-empted"}
    heartbeat.write_text(json.dumps(holder))
    monkeypatch.setattr(lock, "_DEAD_SECONDS", 0.05)
    monkeypatch.setattr(
        lock.time, "sleep", lambda seconds: beats and heartbeat.write_text(json.dumps(holder | {"beat": 1}))
    )
    with (
        FileLock(tmp_path / lock.LOCK),
        pytest.raises(InputError, match="in use") if beats else nullcontext(),
        lock.locked(tmp_path),
    ):
        assert not beats


def test_activations_count_towards_the_memory(monkeypatch):
    ratings = pd.DataFrame({"user": np.arange(20_000) % 2000, "item": np.arange(20_000) % 4999})
    monkeypatch.setattr(memory, "host_memory", lambda: 30_000_000)  # the weights take 1 MB, and a batch's logits 40
    with pytest.raises(InputError, match="model.factors or train.batch_size"):
        fit(ratings=ratings, train__batch_size=2000)


@pytest.mark.parametrize(
    ("groups", "file"),
    [("0::/jobs/7/step", "jobs/7/memory.max"), ("4:memory:/jobs/7", "memory/jobs/memory.limit_in_bytes")],
)
def test_a_control_groups_limit_counts(tmp_path, monkeypatch, groups, file):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text("1000\n")
    (tmp_path / "memory.max").write_text("max\n")
    (tmp_path / "own").write_text(groups)
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    assert memory.host_memory() == 0


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce this limit")
def test_a_limit_on_the_address_space_counts(monkeypatch):
    monkeypatch.setattr("resource.getrlimit", lambda kind: (psutil.Process().memory_info().vms + 10**9, -1))
    assert memory.host_memory() == pytest.approx(10**9, rel=0.1)


def test_every_host_stops_where_the_first_does(monkeypatch):
    figures = iter([0.1, 0.3, 0.2, 0.2])
    monkeypatch.setattr(hosts, "as_on_first_host", lambda own: next(figures))
    assert fit(train__validate_every=1).metrics["protocol"]["best_epoch"] == 2


@pytest.mark.parametrize(("variable", "bound"), [("", "127.0.0.1:9"), ("127.0.0.2:9", "127.0.0.2:9")])
def test_the_coordinator_binds_where_it_is_told(monkeypatch, variable, bound):
    given = {}
    monkeypatch.setenv("JAX_COORDINATOR_BIND_ADDRESS", variable)
    monkeypatch.setattr(jax.distributed, "initialize", lambda *arguments, **options: given.update(options))
    hosts.join_hosts("127.0.0.1:9", 2, 0)
    assert given["coordinator_bind_address"] == bound
