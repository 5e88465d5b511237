"""What every model in the table of models must do."""

from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import planted
import pytest

import gan_recsys
from common.data.loading import load_dataset
from common.training import step
from common.training.devices import EpochRunner
from common.model.records import Batch
from common.training.tables import make_tables
from gan_recsys import models
from gan_recsys.configuration import model_config
from gan_recsys.fitting import fit_dataset

compilations = []
jax.monitoring.register_event_duration_secs_listener(
    lambda event, seconds, **_: compilations.append(event) if "compile" in event else None
)


@pytest.fixture(
    scope="module", params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in models.MODELS]
)
def fitted(request):
    """One fit with default settings, watched for what the model is shown and for when it compiles."""
    config = model_config(request.param, "custom", {"data.test_fraction": 0.1})
    dataset = load_dataset(
        config.data, social=models.is_social(config), ratings=planted.ratings(), trust=planted.trust()
    )
    stages, epochs, run_epoch = [], [], EpochRunner.__call__

    def watch_tables(*arguments):
        stages.append(SimpleNamespace(rows=arguments[1], tables=make_tables(*arguments)))
        return stages[-1].tables

    def watch_epoch(*arguments):
        before = len(compilations)
        result = run_epoch(*arguments)
        epochs.append((len(stages), len(compilations) - before))
        return result

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("common.training.loop.make_tables", watch_tables)
        patch.setattr(EpochRunner, "__call__", watch_epoch)
        recommender = fit_dataset(config, dataset)
    model = recommender.run.scorer.model
    return SimpleNamespace(
        name=request.param, dataset=dataset, recommender=recommender, model=model, stages=stages, epochs=epochs
    )


def pairs(rows):
    return set(zip(rows.user.tolist(), rows.item.tolist(), strict=True))


def test_recovers_the_planted_pattern(fitted):
    lists = fitted.recommender.recommend(top_n=2)
    if fitted.name == "itempop":  # the one model that is not personal
        counts = pd.Series(fitted.dataset.items[fitted.dataset.known.item]).value_counts()
        assert counts[lists["item"]].min() >= counts.iloc[10]
    else:
        assert np.mean(planted.community(lists["user"]) == planted.community(lists["item"])) > 0.8  # chance is 0.12


def test_held_out_rows_never_reach_training(fitted):
    dataset = fitted.dataset
    search, finish = (pairs(stage.rows) for stage in fitted.stages)
    assert len(dataset.validation) and len(dataset.test)
    assert search == pairs(dataset.known) - pairs(dataset.validation)
    assert finish == pairs(dataset.known) and not finish & pairs(dataset.test)
    for stage in fitted.stages:
        history = stage.tables["history"].binary().dense(len(dataset.items))
        np.testing.assert_array_equal(history, stage.rows.matrix().toarray())


def test_only_the_first_epoch_of_a_stage_compiles(fitted):
    assert bool(fitted.epochs) == bool(fitted.model.updates)
    for stage in (1, 2):
        assert not any([compiled for during, compiled in fitted.epochs if during == stage][1:])


def test_an_update_changes_only_its_networks_and_ignores_padding(fitted):
    model, tables = fitted.model, fitted.stages[0].tables
    if not model.updates:
        pytest.skip("a closed-form model takes no steps")

    def each_update(tables, index):
        key = jax.random.key(1)
        states = model.init(key, tables)
        tables = tables | model.begin_epoch(step.params_of(states), tables, key)
        batch = Batch(index, jax.vmap(jax.random.key)(index), key, jnp.int32(0))
        weights = jnp.array([0.25] * 4 + [0.0] * 2)
        alone = (model._replace(updates=(update._replace(active=None),)) for update in model.updates)
        return states, [step.step(one, states, tables, batch, weights) for one in alone]

    run = jax.jit(jax.vmap(each_update, (None, 0), axis_name=step.AXIS))
    before, results = run(tables, jnp.array([[3, 4, 5, 6, 0, 0]]))
    _, repadded = run(tables, jnp.array([[3, 4, 5, 6, 17, 30]]))
    for update, (after, loss) in zip(model.updates, results, strict=True):
        same = {name: jax.tree.map(np.array_equal, before[name].params, after[name].params) for name in before}
        assert {name for name in same if not jax.tree.all(same[name])} == set(update.networks)
        assert np.isfinite(loss).all()
    # The optimiser's state holds the raw gradients, which a normalised step could hide.
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-5, atol=1e-7), results, repadded)


def test_a_saved_model_gives_the_same_lists(fitted, tmp_path):
    fitted.recommender.save(tmp_path / "run")
    lists = gan_recsys.load(tmp_path / "run").recommend(top_n=2)
    pd.testing.assert_frame_equal(lists, fitted.recommender.recommend(top_n=2), check_exact=True)
    dataset = fitted.dataset
    seen = pd.DataFrame({"user": dataset.users[dataset.known.user], "item": dataset.items[dataset.known.item]})
    assert lists.merge(seen).empty


def test_new_users_are_served_or_refused(fitted):
    history = pd.DataFrame({"user": "new", "item": [f"i{4 * number + 1}" for number in range(7)]})
    if not fitted.model.serves_new_users:
        with pytest.raises(gan_recsys.InputError, match="cannot serve"):
            fitted.recommender.recommend(history=history)
        return
    lists = fitted.recommender.recommend(history=history, top_n=2)
    assert len(lists) == 2 and lists.merge(history).empty
    assert fitted.name == "itempop" or (planted.community(lists["item"]) == 1).all()
