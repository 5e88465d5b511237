"""What every model in the table of models, and every further recipe, must do."""

from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import planted
import pytest
from watching import compilations

import gan_recsys
from common.data.loading import load_dataset
from common.model.records import Batch
from common.model.tables import make_tables
from common.training import step
from common.training.devices import EpochRunner
from gan_recsys import models
from gan_recsys.configuration import model_config
from gan_recsys.fitting import fit_dataset

IN_ORDER = ("fmgan:next_items", "sasrec", "fmlprec", "linear_next")
NOT_PERSONAL = ("itempop", "trending", "buy_again")  # with no repeats, the last is the trending list
BY_RATING = ("gnndsr", "light_social")  # the planted ratings are random, so test_rating_models.py has their pattern
PLANTED = [f"i{item}" for item in range(planted.ITEMS)]
SETTINGS = {
    "fmgan:next_items": {
        "model.window": 4,
        "model.hidden": 16,
        "model.pool": 32,
        "model.horizon": 1,
        "train.epochs": 14,
    },
    "fmgan:many_items": {"model.head": 16, "model.pool": 32, "model.hidden": 16},
    "gfcf": {"model.factors": 4},
    "sasrec": {"model.window": 4, "model.factors": 16, "model.learning_rate": 0.01, "train.epochs": 10},
    "fmlprec": {"model.window": 4, "model.factors": 16, "model.learning_rate": 0.01, "train.epochs": 10},
    "linear_next": {"model.l2": 5},
    "multvae": {"model.hidden": 32, "model.factors": 8, "model.learning_rate": 0.01, "train.epochs": 30},
    "lightgcn": {"model.factors": 8, "train.epochs": 20},
    "gnndsr": {"model.factors": 4, "model.window": 2, "model.depth": 1, "train.epochs": 2},
    "light_social": {"model.factors": 4, "model.depth": 1, "train.epochs": 2},
    "sbpr": {"train.validate_every": 40},
    # At its default weight, it would barely use the graph.
    "daso": {"model.social_weight": 3, "model.cycle_weight": 1, "model.decay": 0.1, "model.factors": 8}
    | {"model.warm_up": 80},
}


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(name, marks=pytest.mark.xdist_group(name))
        for name in (*models.MODELS, "fmgan:next_items", "fmgan:many_items")
    ],
)
def fitted(request):
    """One fit, watched for what the model is shown and for when it compiles."""
    name = request.param
    is_timed = name in (*IN_ORDER, "trending", "buy_again")
    settings = {"data.test_fraction": 0.1} | ({"data.split": "leave_one_out"} if is_timed else {})
    config = model_config(name.partition(":")[0], "custom", settings | SETTINGS.get(name, {}))
    social = models.is_social(config)
    ratings = planted.walks() if is_timed else pd.concat([planted.ratings(), planted.quiet_ratings()][: 1 + social])
    trust = planted.trust(planted.USERS + len(planted.QUIET))
    trust = trust[
        ~trust.isin([f"u{user}" for user in range(100, 140)]).any(axis=1)
    ]  # as in real data, some have no links
    dataset = load_dataset(config.data, social=social, ratings=ratings, trust=trust)
    stages, epochs, run_epoch = [], [], EpochRunner.__call__

    def watch_tables(model, data):
        stages.append(SimpleNamespace(data=data, tables=make_tables(model, data), compiled_before=len(compilations)))
        return stages[-1].tables

    def watch_epoch(*arguments):
        before = len(compilations)
        result = run_epoch(*arguments)
        epochs.append(SimpleNamespace(stage=len(stages), before=before, after=len(compilations)))
        return result

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("common.training.loop.make_tables", watch_tables)
        patch.setattr(EpochRunner, "__call__", watch_epoch)
        recommender = fit_dataset(config, dataset)
    model = models.build(recommender.run.config, dataset.shape)
    return SimpleNamespace(
        name=name, social=social, dataset=dataset, recommender=recommender, model=model, stages=stages, epochs=epochs
    )


def pairs(rows):
    return set(zip(rows.user.tolist(), rows.item.tolist(), strict=True))


def share_in_community(lists):
    return np.mean(planted.community(lists["user"]) == planted.community(lists["item"]))


def test_recovers_the_planted_pattern(fitted):
    if fitted.name in BY_RATING:
        pytest.skip("it ranks by rating")
    lists = fitted.recommender.recommend([f"u{user}" for user in range(planted.USERS)], top_n=2, allow=PLANTED)
    if fitted.name in NOT_PERSONAL:
        scores = lists.groupby("item")["score"].agg(["min", "max"])
        assert fitted.name != "itempop" or np.allclose(
            np.expm1(scores["min"]),
            np.bincount(fitted.dataset.known.item)[fitted.dataset.items.get_indexer(scores.index)],
        )
        assert len(scores) < planted.ITEMS / 2
    else:
        assert share_in_community(lists) > 0.8  # chance is 0.12
    if fitted.name in IN_ORDER:  # blind to order, a model would get 0.5 at most: either end of the walk may go on
        assert fitted.recommender.metrics["test"]["mrr@3"] > 0.9


def test_a_social_model_learns_what_only_the_graph_shows(fitted):
    if not fitted.social or fitted.name in BY_RATING:
        pytest.skip("it reads no graph, or ranks by rating")
    assert share_in_community(fitted.recommender.recommend(planted.QUIET, top_n=2)) > 0.6  # with no graph, 0.25


def test_held_out_rows_never_reach_training(fitted):
    dataset = fitted.dataset
    search, finish = (pairs(stage.data.pairs) for stage in fitted.stages)
    assert len(dataset.validation) and len(dataset.test)
    assert search == pairs(dataset.known) - pairs(dataset.validation)
    assert finish == pairs(dataset.known) and not finish & pairs(dataset.test)
    for stage in fitted.stages:
        assert pairs(stage.data.events) == pairs(stage.data.pairs)
        for table in stage.tables.keys() & {"history", "sequence"}:
            np.testing.assert_array_equal(
                stage.tables[table].binary().dense(len(dataset.items)), stage.data.positives.toarray()
            )


def test_only_the_first_epoch_of_a_stage_compiles(fitted):
    assert bool(fitted.epochs) == bool(fitted.model.learning.updates)
    if fitted.epochs:
        assert fitted.epochs[0].after > fitted.stages[0].compiled_before, "the listener hears nothing"
    for stage in (1, 2):
        assert all(epoch.after == epoch.before for epoch in [one for one in fitted.epochs if one.stage == stage][1:])


def test_an_update_changes_only_its_networks_and_ignores_padding(fitted):
    learning, tables = fitted.model.learning, fitted.stages[0].tables
    if not learning.updates:
        pytest.skip("a closed-form model takes no steps")

    def each_update(tables, index, epoch):
        key = jax.random.key(1)
        states = learning.init(key, tables)
        tables = tables | learning.begin_epoch(step.params_of(states), tables, key)
        batch = Batch(index, jax.vmap(jax.random.key)(index), key, epoch)
        weights = jnp.array([0.25] * 4 + [0.0] * 2)
        alone = (learning._replace(updates=(update._replace(first_epoch=0),)) for update in learning.updates)
        return states, [step.step(one, states, tables, batch, weights) for one in alone]

    run = jax.jit(jax.vmap(each_update, (None, 0, None), axis_name=step.AXIS))
    for epoch in {0, fitted.model.schedule.warm_up}:  # some games start only after the warm-up
        before, results = run(tables, jnp.array([[3, 4, 5, 6, 0, 0]]), epoch)
        _, repadded = run(tables, jnp.array([[3, 4, 5, 6, 17, 30]]), epoch)
        for update, (after, loss) in zip(learning.updates, results, strict=True):
            same = {name: jax.tree.map(np.array_equal, before[name].params, after[name].params) for name in before}
            assert {name for name in same if not jax.tree.all(same[name])} == set(update.networks)
            assert np.isfinite(loss).all()
        # The optimiser's state holds the raw gradients, which a normalised step could hide.
        jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-5, atol=1e-7), results, repadded)


def test_vectors_give_the_scores(fitted):
    scorer = fitted.recommender.run.scorer
    if scorer.scoring.vectors is None:
        pytest.skip("it has no vectors")
    both = jax.jit(
        lambda weights, query: (scorer.scoring.vectors.score(weights, query), scorer.scoring.score(weights, query))
    )
    query = scorer.audience.query.take(jnp.arange(8))
    by_vectors, scores = both(scorer.weights, query)
    if fitted.name == "mbsgan":  # it adds terms that the mapping has no part in, so a change there moves both alike
        changed = jax.tree.map_with_path(lambda path, leaf: leaf + 0.1 * ("mapping" in str(path)), scorer.weights[0])
        by_vectors, scores = np.subtract(both((changed, scorer.tables), query), (by_vectors, scores))
        assert np.abs(scores).max() > 0.01
    np.testing.assert_allclose(by_vectors, scores, atol=1e-4)


def test_a_saved_model_gives_the_same_lists_with_no_sizing_rule(fitted, tmp_path, monkeypatch):
    fitted.recommender.save(tmp_path / "run")
    monkeypatch.delattr(fitted.recommender.run.config.module, "sized", raising=False)
    loaded = gan_recsys.load(tmp_path / "run")
    lists = loaded.recommend(top_n=2)
    assert loaded.run.config.model == fitted.recommender.run.config.model
    pd.testing.assert_frame_equal(lists, fitted.recommender.recommend(top_n=2), check_exact=True)
    dataset = fitted.dataset
    seen = pd.DataFrame({"user": dataset.users[dataset.known.user], "item": dataset.items[dataset.known.item]})
    assert lists.merge(seen).empty


def test_new_users_are_served_or_refused(fitted):
    history = pd.DataFrame({"user": "new", "item": [f"i{4 * number + 1}" for number in range(7)]})
    if not fitted.model.scoring.serves_new_users:
        with pytest.raises(gan_recsys.InputError, match="cannot serve"):
            fitted.recommender.recommend(history=history)
        return
    lists = fitted.recommender.recommend(history=history, top_n=2, allow=PLANTED)
    assert len(lists) == 2 and lists.merge(history).empty
    assert fitted.name in NOT_PERSONAL or (planted.community(lists["item"]) == 1).all()
    assert fitted.name not in IN_ORDER or lists["item"][0] == "i29"
