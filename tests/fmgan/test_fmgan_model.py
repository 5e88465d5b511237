"""What the generator is shown, and the settings' effect on a step and on scores."""

from dataclasses import replace
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import planted
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import gan_recsys
from common.data.dataset import Shape
from common.model.records import Batch, Query
from common.model.rows import Rows
from common.training.step import params_of
from configs.fmgan import get_config, paper_settings
from fmgan_jax.generator import SparseHistory
from fmgan_jax.model import Settings, build
from fmgan_jax.settings import schedule, sized_for_sets, weight_decay

USERS, ITEMS = 200, 40
DEFAULT, PAPER = Settings(objective="hidden_items", hidden=8), paper_settings(8, 1e-3)

_rng = np.random.default_rng(0)
HELD = _rng.random((USERS, ITEMS)) < 0.4
HELD[0], HELD[1] = True, False  # a user with every item, and one with none
HISTORY = Rows.of(sparse.csr_array(HELD * _rng.normal(size=HELD.shape)))
USER = np.arange(USERS)


def one_pass(settings):
    """The generator's pass over all users, the gradients of its loss, and the scores, at the start of training."""
    shape = Shape(USERS, ITEMS, HELD.sum(), 0)
    model, scoring, *_ = build(sized_for_sets(settings, SimpleNamespace(shape=shape)), shape)

    @jax.jit
    def run(key, tables):
        params = params_of(model.init(key, tables))
        tables = tables | model.begin_epoch(params, tables, key)
        batch = Batch(USER, jax.random.split(key, USERS), key, jnp.int32(0))

        def loss(params):
            generated = model.generate.run(params, tables, batch)
            return model.updates[-1].loss(params, generated, tables, batch).mean(), generated

        gradients, generated = jax.grad(loss, has_aux=True)(params)
        scores = scoring.score(scoring.freeze(params, tables), Query(USER, tables["history"], tables["history"]))
        return generated, gradients, scores

    generated, gradients, scores = jax.device_get(
        run(jax.random.key(0), {"history": HISTORY, "id_order": np.arange(ITEMS)})
    )
    assert all(np.isfinite(leaf).all() and leaf.dtype == np.float32 for leaf in jax.tree.leaves((gradients, scores)))
    assert all(leaf.any() for leaf in jax.tree.leaves(gradients["generator"]))
    return generated, gradients, scores


@pytest.fixture(scope="module")
def default_pass():
    return one_pass(DEFAULT)


def test_the_default_predicts_exactly_the_items_that_it_hides(default_pass):
    generated = default_pass[0]
    shown = generated.condition > 0
    np.testing.assert_array_equal(shown + generated.real, HELD)
    assert generated.real.sum() / HELD.sum() == pytest.approx(DEFAULT.hidden_share, abs=0.04)
    assert not generated.fake[shown].any()


def test_without_the_adversarial_term_there_is_no_discriminator_and_another_gradient(default_pass):
    alone = one_pass(replace(DEFAULT, adversarial_weight=0.0))[1]
    assert set(alone) == {"generator"}
    assert not jax.tree.all(jax.tree.map(np.allclose, alone["generator"], default_pass[1]["generator"]))


def test_bfloat16_changes_training_a_little_and_scoring_not_at_all(default_pass):
    generated, _, scores = one_pass(replace(DEFAULT, dtype="bfloat16"))
    assert 0 < np.abs(generated.fake - default_pass[0].fake).max() < 0.01
    np.testing.assert_array_equal(scores, default_pass[2])


@pytest.mark.parametrize("changes", [{}, {"user_embedding": "history", "filter_span": "halves"}])
def test_the_paper_rebuilds_the_whole_history_with_the_softmax_of_its_scores(changes):
    generated, _, scores = one_pass(replace(PAPER, **changes))
    np.testing.assert_array_equal(generated.condition, HELD)
    np.testing.assert_array_equal(generated.real, HELD)
    np.testing.assert_allclose(generated.fake, jax.nn.softmax(scores), rtol=1e-4)


def test_negative_sampling_shows_four_fifths_of_the_history():
    generated = one_pass(replace(PAPER, condition="negative_sampling"))[0]
    np.testing.assert_array_equal(generated.real, HELD)
    assert not generated.condition[~HELD].any()
    assert generated.condition[HELD].mean() == pytest.approx(0.8, abs=0.03)


def test_noise_says_nothing_of_the_history():
    condition = one_pass(replace(PAPER, condition="noise"))[0].condition
    assert [condition[HELD].mean(), condition[~HELD].mean()] == pytest.approx([0.5, 0.5], abs=0.03)


def test_scoring_weighs_a_history_as_training_does():
    everything_shown = one_pass(replace(DEFAULT, hidden_share=1e-9))[0].condition
    np.testing.assert_allclose(SparseHistory(DEFAULT, HISTORY, 0.5).dot(jnp.eye(ITEMS)), everything_shown, atol=1e-6)


@given(st.integers(1, 10**7), st.integers(1, 10**6))
def test_any_size_of_data_gets_a_usable_schedule(users, items):
    shape = Shape(users, items, users, 0)
    settings = sized_for_sets(Settings(), SimpleNamespace(shape=shape))
    plan = schedule(settings, shape)
    assert min(plan[:3]) > 0 and plan.epochs > plan.patience and settings.hidden > 0 and settings.learning_rate > 0
    assert weight_decay(replace(settings, learning_rate=1e-5), shape) == weight_decay(settings, shape) > 0


def test_the_papers_recipe_learns():
    settings = {"model.hidden": 64, "model.discriminator_hidden": 64, "model.learning_rate": 1e-3, "train.epochs": 60}
    settings |= {"data.min_rating": 1, "data.test_fraction": 0, "data.validation_fraction": 0}
    lists = gan_recsys.fit(planted.ratings(), "fmgan_paper", preset="ml100k", settings=settings).recommend(top_n=1)
    assert np.mean(planted.community(lists["user"]) == planted.community(lists["item"])) > 0.5  # chance is 0.1


def test_a_paper_preset_has_table_2():
    config = get_config("ml1m_paper")
    assert (config.model.hidden, config.model.learning_rate, config.train.batch_size) == (4418, 3e-4, 128)
    assert (config.data.name, config.model.reconstruction_weight) == ("ml1m", 0.3)
