"""EASE and iALS against their textbook formulas."""

import jax
import numpy as np
import pandas as pd
import planted
import pytest
from scipy import sparse

import gan_recsys
from common.baselines import ease, ials
from common.data import item_graph
from common.data.dataset import Shape, TrainingData
from common.data.events import Events
from common.data.interactions import merge
from common.data.settings import DataSettings
from common.errors import InputError
from common.model import ridge
from common.model.memory import naming_remedies
from common.model.records import Query
from common.model.rows import Rows
from common.model.tables import make_tables


def matrix(users, items, seed=0):
    """Rows and columns run from nearly full to nearly empty."""
    chance = np.outer(np.linspace(1, 0.02, users), np.linspace(0.8, 0.02, items))
    return (np.random.default_rng(seed).random((users, items)) < chance).astype(np.float32)


def fitted(module, settings, x):
    """A function from user codes and histories to scores."""
    user, item = (codes.astype(np.int32) for codes in x.nonzero())
    events = Events(user, item, x.shape)
    data = TrainingData(merge(events, DataSettings()), events, sparse.csr_array((len(x), len(x))))
    model = module.build(module.sized(settings, data), data.shape)
    tables = make_tables(model, data)
    weights, score = model.scoring.freeze({}, tables), jax.jit(model.scoring.score)

    def scores(users, histories):
        rows = Rows.of(sparse.csr_array(-histories))  # the values, which are ratings, must not matter
        return np.asarray(score(weights, Query(np.asarray(users), rows, rows)))

    return scores, tables


def textbook_ease(x, l2):
    inverse = np.linalg.inv(x.T.astype(float) @ x + l2 * np.eye(x.shape[1]))
    return np.eye(x.shape[1]) - inverse / np.diag(inverse)


@pytest.mark.parametrize("shape", [(70, 50), (50, 70)], ids=["by items", "by users"])
def test_ease_is_the_textbook_inverse_for_known_changed_and_new_users(shape, monkeypatch):
    monkeypatch.setattr(item_graph, "BLOCK", 16)
    monkeypatch.setattr(ridge, "BLOCK", 16)
    x, (users, items) = matrix(*shape), shape
    scores, tables = fitted(ease, ease.Settings(l2=5.0), x)
    assert ("inverse" in tables) == (users < items)
    for codes, histories in [(np.arange(users), x), (np.arange(users), x[::-1]), (np.full(users, users), x)]:
        np.testing.assert_allclose(scores(codes, histories), histories @ textbook_ease(x, 5.0), atol=1e-4)


def test_the_users_side_gives_the_textbook_weights(monkeypatch):
    monkeypatch.setattr(ridge, "_ROWS", 16)
    x = matrix(30, 70)
    weights = np.vstack(list(ridge.item_weights_by_users(sparse.csr_array(x), 5.0, 40)))
    np.testing.assert_allclose(weights, textbook_ease(x, 5.0)[:40, :40], atol=1e-4)


def test_the_accelerators_inverse_is_the_hosts(monkeypatch):
    x = sparse.csr_array(matrix(30, 20))
    inverses = []
    for backend in ("cpu", "gpu"):
        monkeypatch.setattr(ridge.jax, "default_backend", lambda backend=backend: backend)
        inverses.append(ridge.ridge_inverse(x, 5.0))
    np.testing.assert_allclose(*inverses, atol=1e-6)


@pytest.mark.parametrize("shape", [(70, 50), (50, 70)], ids=["by items", "by users"])
def test_ease_weighs_a_history_by_its_ratings(shape):
    x = matrix(*shape)
    scores = fitted(ease, ease.Settings(l2=5.0, rating_weight=0.5), x)[0]  # each standardised rating is -1
    np.testing.assert_allclose(scores(np.arange(len(x)), x), np.exp(-0.5) * x @ textbook_ease(x, 5.0), atol=1e-4)


@pytest.mark.parametrize("name", ["ease", "ials"])
def test_with_a_rating_weight_the_liked_half_of_a_history_decides(name):
    model = gan_recsys.fit(planted.ratings(), name, settings={"model.rating_weight": 1.5})
    assert model.metrics["protocol"]["variant"] == "reads ratings"
    for liked in (0, 1):
        history = pd.DataFrame({"user": "new", "item": ["i0", "i4", "i8", "i1", "i5", "i9"]})
        history["rating"] = np.where(planted.community(history["item"]) == liked, 5, 1)
        assert (planted.community(model.recommend(history=history, top_n=4)["item"]) == liked).all()


def test_ease_ranks_items_past_its_cap_last():
    x = matrix(30, 40)
    scores = fitted(ease, ease.Settings(l2=5.0, max_size=10), x)[0](np.arange(30), x)
    np.testing.assert_allclose(scores[:, :10], x[:, :10] @ textbook_ease(x[:, :10], 5.0), atol=1e-5)
    assert (np.argsort(-scores, kind="stable")[:, 10:] == np.arange(10, 40)).all()


def test_ease_refuses_a_matrix_that_cannot_fit():
    model = ease.build(ease.Settings(max_size=10**7), Shape(10**7, 10**7, 10**8, 0))
    with pytest.raises(InputError, match="Lower model.max_size"), naming_remedies(ease.Settings()):
        model.learning.prepare(None)


def test_ease_names_a_penalty_too_small_to_solve_with():
    with pytest.raises(InputError, match="model.l2"):
        fitted(ease, ease.Settings(l2=1e-20), np.ones((4, 3), np.float32))


def test_ials_solves_its_normal_equations_on_both_sides():
    x, alpha, l2 = matrix(30, 20), 3.0, 2.0
    scores = fitted(ials, ials.Settings(factors=4, alpha=alpha, l2=l2, sweeps=200), x)[0](np.arange(30), x)

    def best(rows, others):
        systems = [others.T * (1 + alpha * row) @ others + l2 * np.eye(4) for row in rows]
        return np.linalg.solve(systems, ((1 + alpha) * rows @ others)[..., None])[..., 0]

    left, values, right = np.linalg.svd(scores)  # at the optimum, the two sides share each singular value equally
    users, items = left[:, :4] * values[:4] ** 0.5, right[:4].T * values[:4] ** 0.5
    assert values[0] > 1
    np.testing.assert_allclose(best(x, items), users, atol=1e-2)
    np.testing.assert_allclose(best(x.T, users), items, atol=1e-2)


def test_ease_takes_the_memory_that_there_is_and_holds_its_matrix_once(monkeypatch):
    ratings = sparse.csr_array(matrix(70, 50))
    whole = gan_recsys.fit(ratings, "ease")
    assert whole.run.scorer.weights["item_weights"] is whole.run.scorer.tables["item_weights"]
    monkeypatch.setattr(ease, "memory_left", lambda: 5000)
    variants = [model.metrics["protocol"]["variant"] for model in (whole, gan_recsys.fit(ratings, "ease"))]
    assert variants == ["", "capped at 20 items"]
