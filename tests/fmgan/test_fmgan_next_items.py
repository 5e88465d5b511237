"""FMGAN over events in time."""

from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import planted
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gan_recsys
from common.data.loading import load_dataset
from common.data.settings import DataSettings
from common.evaluation.summary import summary
from common.model import windows
from common.model.pools import even_pool
from common.model.records import Batch, Query
from common.model.rows import Rows
from common.model.windows import Dropout, Positions
from common.training import loop
from fmgan_jax import own_items
from fmgan_jax.sequence_generator import SequenceGenerator
from fmgan_jax.settings import Settings

SMALL = {"model.hidden": 16, "model.window": 4, "model.dropout": 0.1, "train.epochs": 10}


def latest(sequences, length):
    entries = np.concatenate(sequences)
    rows = Rows.of_entries(np.array([len(one) for one in sequences]), entries, np.zeros(len(entries)))
    return windows.latest(Query(None, None, None, rows), length)


@pytest.mark.parametrize("has_filter", [True, False])
def test_a_vector_depends_on_all_earlier_events_and_on_no_later_one_or_other_user(has_filter):
    generator = SequenceGenerator(Settings(hidden=8, filter=has_filter), 10)
    start = latest([[1, 2, 3, 4, 5, 6], [7, 8]], 4)
    shapes = jax.eval_shape(lambda: generator.init(jax.random.key(0), start, Positions.of(start, 6), Dropout()))
    rng = np.random.default_rng(0)
    variables = jax.tree.map(lambda leaf: jnp.asarray(rng.normal(size=leaf.shape)), shapes)

    @jax.jit
    def vectors(events, earlier):
        cut = windows.Windows(events, earlier, 4)
        return generator.apply(variables, cut, Positions.of(cut, 6), Dropout())

    def changed(*sequences):
        return (np.abs(vectors(*latest(sequences, 4)[:2]) - vectors(*start[:2])).max(1) > 1e-4).astype(int).tolist()

    assert changed([1, 2, 3, 4, 9, 6], [7, 8]) == [0, 0, 1, 1, 0, 0]
    assert changed([9, 2, 3, 4, 5, 6], [7, 8]) == [1, 1, 1, 1, 0, 0]  # beyond the window
    assert changed([1, 2, 3, 4, 5, 6], [7, 9]) == [0, 0, 0, 0, 0, 1]


@given(st.lists(st.lists(st.integers(0, 5), min_size=1, max_size=9), min_size=1, max_size=4), st.booleans())
def test_an_epochs_windows_hold_once_each_event_that_a_target_follows(sequences, repeats):
    rows = pd.DataFrame(
        [(user, item, time) for user, one in enumerate(sequences) for time, item in enumerate(one)],
        columns=["user", "item", "time"],
    )
    dataset = load_dataset(
        DataSettings(test_fraction=0.0, validation_fraction=0.0, repeats=repeats), social=False, ratings=rows
    )
    tables = jax.device_get(windows.window_tables(dataset.final_data(), 3))
    tables["offsets"] = np.where(tables["input_count"] > 3, 2, 0)
    batch = SimpleNamespace(index=np.arange(len(tables["window_user"])))
    with jax.disable_jit():
        tables["sequence"] = SimpleNamespace(
            take=lambda user, whole=tables["sequence"]: whole._replace(start=whole.start[user])
        )
        cut = jax.device_get(windows.of_batch(tables, batch, 3))
    inputs = np.concatenate([start + np.arange(length) for start, length in zip(*cut.events[:2], strict=True)])
    events = [(user, one[:time], item) for user, one in enumerate(sequences) for time, item in enumerate(one)]
    targets = [at for at, (_, before, item) in enumerate(events) if repeats or item not in before]
    following = {
        at: later[0]
        for at in range(len(events))
        if (later := [t for t in targets if t > at and events[t][0] == events[at][0]])
    }
    assert inputs.tolist() == list(following)
    assert tables["targets"][tables["next_target"][:-1]].tolist() == list(following.values())


def test_targets_lie_ahead_by_the_horizon_and_within_the_users_events():
    rows = pd.DataFrame({"user": np.arange(400) // 200, "item": np.arange(400), "time": np.arange(400)})
    dataset = load_dataset(DataSettings(test_fraction=0.0, validation_fraction=0.0), social=False, ratings=rows)
    tables = jax.device_put(windows.window_tables(dataset.final_data(), 200)) | {"offsets": jnp.zeros(2, int)}
    batch = Batch(jnp.arange(2), None, None, 0)
    cut = windows.of_batch(tables, batch, 200)
    positions = Positions.of(cut, 398)
    event = cut.events.start[positions.window] + positions.step
    target = windows.draw_targets(tables, batch, cut, positions, 5, np.random.default_rng(0).random(398))
    assert (target > event).all() and (target // 200 == event // 200).all() and 4 < (target - event).mean() < 6


def test_own_items_are_counted_up_to_each_position():
    cut, pool = latest([[0, 1, 0, 2, 2], [3]], 3), even_pool(jax.random.key(0), 4, 4)
    positions = Positions.of(cut, 4)
    within, earlier = own_items.pool_counts(cut, positions, pool)
    assert within.tolist() == [[1, 0, 0, 0], [1, 0, 1, 0], [1, 0, 2, 0], [0, 0, 0, 1]]
    assert earlier.tolist() == [[1, 1, 0, 0]] * 3 + [[0] * 4]
    np.testing.assert_array_equal(own_items.seen(cut, positions, pool), within + earlier > 0)
    target = jnp.array([0, 1, 2, 3])
    for of_target, of_all, at_the_end in zip(
        own_items.target_counts(cut, positions, target), (within, earlier), own_items.all_counts(cut, 4), strict=True
    ):
        np.testing.assert_array_equal(of_target[:, 0], of_all.diagonal())
        np.testing.assert_array_equal(at_the_end, of_all[2:])


def test_timed_data_gets_order_trend_and_figures_on_new_users_with_no_setting():
    rng = np.random.default_rng(0)
    time = np.sort(rng.random(4000))
    user = np.where(
        (time > 0.9) & (rng.random(4000) < 0.3), 200 + rng.integers(20, size=4000), rng.integers(200, size=4000)
    )
    item = np.where(
        rng.random(4000) < 0.5,
        rng.integers(100, size=4000),
        100 + (time * 3.4).astype(int) * 10 + rng.integers(10, size=4000),
    )
    model = gan_recsys.fit(
        pd.DataFrame({"user": user, "item": item, "time": time}),
        settings=SMALL | {"data.test_fraction": 0.05},
    )
    assert model.run.config.model.objective == "next_items" and model.metrics["protocol"]["split"] == "time"
    listed = model.recommend(top_n=2)["item"]  # over all time, the last of the four fashions is the rarest
    assert listed.between(120, 139).mean() > 0.9 and listed.between(130, 139).mean() > 0.35
    assert model.metrics["test"]["trending"]["ndcg@10"] > 2 * model.metrics["test"]["most_popular"]["ndcg@10"]
    assert "trending" in summary(model.metrics)


def test_users_who_are_new_in_the_test_period_are_served_from_their_first_events():
    walks = planted.walks()
    late = walks["user"].str[1:].astype(int) >= 140
    settings = {"data.test_fraction": 0.13, "model.l2": 5}
    metrics = gan_recsys.fit(walks.assign(time=walks["time"] + 10 * late), "linear_next", settings=settings).metrics
    assert metrics["new_users"]["users"] == 20 and metrics["new_users"]["ndcg@3"] > 0.9
    assert "20 users who are new" in summary(metrics)


@pytest.mark.parametrize("name", ["fmgan", "buy_again"])
def test_with_repeats_a_users_own_items_are_listed_and_are_hits(name, caplog):
    rng = np.random.default_rng(0)
    user, staples = rng.integers(100, size=1500), rng.integers(200, size=(100, 2))
    rows = pd.DataFrame({"user": user, "item": staples[user, rng.integers(2, size=1500)], "time": np.arange(1500)})
    model = gan_recsys.fit(rows[:1400], name, settings={"data.repeats": True} | (SMALL if name == "fmgan" else {}))
    assert model.metrics["validation"]["recall@3"] > 0.9 and model.evaluate(rows)["recall@3"] > 0.9
    with pytest.raises(gan_recsys.InputError):
        model.evaluate(rows[:1400])
    assert "data.repeats" not in caplog.text
    assert gan_recsys.fit(rows, "itempop").recommend().merge(rows).empty and "data.repeats=true" in caplog.text


def test_under_the_published_protocol_the_validation_item_is_input_and_is_never_learnt_from(monkeypatch):
    shown, make_tables = [], loop.make_tables
    monkeypatch.setattr(
        loop, "make_tables", lambda model, data: shown.append(len(data.events)) or make_tables(model, data)
    )
    model = gan_recsys.fit(planted.walks(), "linear_next", preset="beauty", settings={"model.l2": 5})
    assert set(shown) == {4 * planted.USERS} and model.metrics["test"]["mrr@3"] == 1


def test_order_is_not_used_under_a_random_split_and_is_asked_for_where_there_are_no_times():
    config = gan_recsys.configuration.model_config("fmgan", "ml1m")
    dataset = load_dataset(config.data, social=False, ratings=planted.walks())
    assert gan_recsys.models.resolve(config, dataset)[0].model.objective == "hidden_items"
    with pytest.raises(gan_recsys.InputError, match="data.time_column=order"):
        gan_recsys.fit(planted.ratings(), settings={"model.objective": "next_items"})
