"""The discriminator that corrects a ranking. Most tests put it on the most-popular list, which knows no user."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gan_recsys
from common.correction import evidence
from common.correction.discriminator import FOLDS
from common.data.loading import load_dataset
from common.evaluation.evaluator import Evaluator
from common.evaluation.scorer import Scorer
from common.model.tables import make_tables
from common.training import loop, rounds
from common.training.correcting import candidates_of, fit_discriminator, with_correction
from gan_recsys import models
from gan_recsys.configuration import model_config

pytestmark = pytest.mark.xdist_group("correction")

USERS, ITEMS, COMMUNITIES = 600, 400, 20
ON = {"model.correction": True}


def communities(length=10):
    """Each user has half of their community's items. The catalogue is larger than a user's candidates."""
    rng = np.random.default_rng(0)
    own = [rng.permutation(np.arange(user % COMMUNITIES, ITEMS, COMMUNITIES))[:length] for user in range(USERS)]
    return pd.DataFrame({"user": np.repeat(np.arange(USERS), length), "item": np.concatenate(own)})


def in_community(lists):
    return np.mean(lists["user"] % COMMUNITIES == lists["item"] % COMMUNITIES)


def search_stage(ratings, settings=None, trust=None):
    """The most-popular list without the validation rows, its evidence, and the data set."""
    config = model_config("itempop", "custom", ON | (settings or {}))
    dataset = load_dataset(config.data, social=trust is not None, ratings=ratings, trust=trust)
    model, data = models.resolve(config, dataset)[1], dataset.search_data()
    return (
        Scorer(model.scoring, {}, make_tables(model, data), data),
        evidence.evidence_tables(data, model.direct_links),
        dataset,
    )


@pytest.fixture(scope="module")
def model():
    return gan_recsys.fit(communities(), "itempop", settings=ON | {"data.test_fraction": 0.1})


def test_evidence_lists_what_the_generator_never_would(model):
    assert in_community(model.recommend(top_n=5)) > 0.95
    for part in ("validation", "test"):
        assert model.metrics[part]["ndcg@20"] > 5 * model.metrics[part]["generator"]["ndcg@20"]
    assert model.metrics["protocol"]["variant"] == "with our discriminator"


@pytest.mark.parametrize(
    ("name", "preset", "is_on"), [("fmgan", "demo", True), ("mbsgan", "demo", True), ("ease", "demo", False)]
)
def test_it_is_on_by_default_in_our_recipes_alone(name, preset, is_on):
    config = model_config(name, preset)
    dataset = load_dataset(config.data, social=False)
    assert models.resolve(config, dataset)[0].correction is is_on
    if is_on:
        assert not models.resolve(model_config(name, preset, {"model.objective": "paper"}), dataset)[0].correction


def test_it_switches_itself_off_where_there_is_nothing_to_learn():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame({"user": np.repeat(np.arange(USERS), 10), "item": rng.geometric(0.02, 10 * USERS)})
    tried, plain = gan_recsys.fit(noise, "itempop", settings=ON), gan_recsys.fit(noise, "itempop")
    assert len(tried.run.progress.corrections) == 2 and "generator" not in tried.metrics["validation"]
    pd.testing.assert_frame_equal(tried.recommend(), plain.recommend())


@given(user=st.integers(0, USERS - 1), top_n=st.sampled_from([3, 20, 90]), seed=st.integers(0, 99))
def test_any_request_is_a_part_of_the_whole_ranking(model, user, top_n, seed):
    whole = model.recommend(user, top_n=ITEMS)
    assert len(whole) == ITEMS - np.sum(model.run.scorer.seen.user == user) and whole["item"].is_unique
    assert whole["score"].is_monotonic_decreasing
    allow, deny = (np.random.default_rng(seed + n).permutation(ITEMS)[:size] for n, size in enumerate((150, 100)))
    part = model.recommend(user, top_n=top_n, allow=allow, deny=deny)
    expected = whole[whole["item"].isin(allow) & ~whole["item"].isin(deny)][:top_n]
    np.testing.assert_allclose(part["score"], expected["score"], atol=1e-5)
    np.testing.assert_allclose(part["score"], whole.set_index("item")["score"][part["item"]], atol=1e-5)


def test_a_new_user_and_a_stored_run_get_the_same_lists(model, tmp_path):
    seen = model.run.scorer.seen
    history = pd.DataFrame({"user": "new", "item": model.items[seen.item[seen.user == 7]]})
    model.save(tmp_path / "run")
    new, known = gan_recsys.load(tmp_path / "run").recommend(history=history, top_n=5), model.recommend(7, top_n=5)
    pd.testing.assert_frame_equal(new[["item", "score"]], known[["item", "score"]], atol=1e-5)


@pytest.mark.parametrize("on_validation", [True, False])
def test_the_evidence_never_holds_a_row_that_is_judged(on_validation, monkeypatch):
    shown = []
    monkeypatch.setattr(
        loop, "evidence_tables", lambda data, direct: shown.append(data) or evidence.evidence_tables(data, direct)
    )
    ratings = communities().assign(time=np.tile(np.arange(10), USERS))
    config = model_config("itempop", "custom", ON | {"data.split": "leave_one_out"})
    config = replace(config, data=replace(config.data, train_on_validation=on_validation))
    assert gan_recsys.fit(ratings, config).metrics["test"]["recall@20"] > 0.9
    assert [data.events.time.max() for data in shown] == [7, 8 if on_validation else 7]
    assert [len(data.pairs) for data in shown] == [8 * USERS, (9 if on_validation else 8) * USERS]


def test_validation_figures_come_from_a_head_that_never_saw_the_user():
    """Only one fold's validation rows follow the communities. Its own head has no way to know that."""
    scorer, tables, dataset = search_stage(communities())
    rows = dataset.validation
    elsewhere = np.where(rows.user % FOLDS == 0, rows.item, np.random.default_rng(0).integers(40, size=len(rows)))
    order = np.lexsort((elsewhere, rows.user))
    fitted = fit_discriminator(scorer, tables, replace(rows, item=elsewhere[order].astype(np.int32)), 0)
    held_out = with_correction(scorer, tables, fitted, held_out=True)
    by_fold = [Evaluator(dataset.train, rows.select(rows.user % FOLDS == fold)).ndcg(held_out) for fold in range(FOLDS)]
    assert by_fold[0] < 0.1 and min(by_fold[1:]) > 0.2


def test_an_item_that_only_a_held_out_row_names_is_no_candidate():
    lone = pd.DataFrame({"user": np.arange(60), "item": ITEMS + np.arange(60)})
    scorer, tables, dataset = search_stage(pd.concat([communities().query("item < 30"), lone]))
    unknown = np.flatnonzero(tables["degree"] == 0)
    _, found = next(candidates_of(scorer, tables, np.arange(5)))
    assert len(unknown) and not np.isin(found.items, unknown).any()
    assert all(len(set(row[row < len(dataset.items)])) == np.sum(row < len(dataset.items)) for row in found.items)


def test_friends_trends_and_a_users_own_items_are_candidates():
    """Each of three rare items can reach user 0 by one source alone."""
    old = communities().assign(time=np.arange(10 * USERS) % 97)
    friends, trending, own = ITEMS + np.arange(3)
    rare = [(USERS, friends, 1), (0, own, 1), (0, own, 2)] + [(USERS + n, trending, 100) for n in range(1, 9)]
    ratings = pd.concat([old, pd.DataFrame(rare, columns=old.columns)])
    settings = {"data.repeats": True, "data.validation_fraction": 0}
    scorer, tables, dataset = search_stage(ratings, settings, pd.DataFrame({"user": [0], "friend": [USERS]}))
    _, found = next(candidates_of(scorer, tables, np.arange(2)))
    first, second = (
        set(dataset.items[row[row < len(dataset.items)]]) & {friends, trending, own} for row in found.items
    )
    assert first == {friends, trending, own} and second == {trending}


def test_the_evidence_is_bounded_for_each_item(monkeypatch):
    monkeypatch.setattr(evidence, "_FEW_USERS", 100)
    monkeypatch.setattr(evidence, "FAR_LINKS", 300)
    rng = np.random.default_rng(0)
    dense = pd.DataFrame({"user": rng.integers(50, size=60_000), "item": rng.integers(ITEMS, size=60_000)})
    tables = search_stage(dense.assign(time=np.arange(len(dense))))[1]
    longest = {
        name: int(tables[name].length.max()) for name in ("together", "after", "before", "next", "direct", "far")
    }
    assert longest == dict.fromkeys(longest, evidence.LINKS) | {"direct": evidence.DIRECT_LINKS, "far": 300}


def test_the_blend_is_its_partner_with_settings_for_the_direct_links():
    config = model_config("blend", "custom", {"model.max_size": 30, "model.partner_settings": "hidden=8"})
    dataset = load_dataset(config.data, social=False, ratings=communities())
    config, model = models.resolve(config, dataset)
    direct = evidence.evidence_tables(dataset.search_data(), model.direct_links)["direct"]
    assert model.corrects and len(direct.start) == 30 and "hidden=8;" in config.model.partner_settings


BRIEF = ON | {"model.factors": 8, "train.epochs": 2, "train.final_share": 1, "train.checkpoint_seconds": 0}


def test_a_run_that_is_cut_short_or_lengthened_keeps_its_discriminator(tmp_path, monkeypatch):
    whole, epoch = gan_recsys.fit(communities(), "example", settings=BRIEF), loop.Training._epoch
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(
            loop.Training, "_epoch", lambda self, tables: 1 / (3 - self.progress.epoch) and epoch(self, tables)
        )
        gan_recsys.fit(communities(), "example", settings=BRIEF, workdir=tmp_path)
    monkeypatch.delattr(loop, "best_correction")
    resumed = gan_recsys.fit(communities(), "example", settings=BRIEF, workdir=tmp_path)
    pd.testing.assert_frame_equal(resumed.recommend(), whole.recommend(), check_exact=True)
    longer = gan_recsys.fit(communities(), "example", settings=BRIEF | {"train.epochs": 3}, workdir=tmp_path)
    assert longer.run.scorer.correction and in_community(longer.recommend(top_n=5)) > 0.9


def test_in_a_round_the_generator_learns_what_the_discriminator_knows(monkeypatch):
    monkeypatch.setattr(rounds, "_EPOCHS", 30)  # an epoch of so few users has three steps
    settings = {"train.epochs": 4, "model.hidden": 32, "model.adversarial_weight": 0, "train.rounds": 1}
    model = gan_recsys.fit(communities(), settings=settings)
    alone, corrected, _ = model.run.progress.corrections
    assert corrected > alone
    scorer, users = model.run.scorer, np.arange(USERS)
    taught = replace(scorer, params=rounds.learn_from_discriminator(scorer, 0))

    def agreement(generator):
        return np.mean(generator.generator_alone(users, 5).columns[..., None] == scorer.top(users, 5).columns[:, None])

    assert agreement(taught) > 1.1 * agreement(scorer)
    with pytest.raises(gan_recsys.InputError, match="train.rounds needs"):
        gan_recsys.fit(communities(), "ease", settings=ON | {"train.rounds": 1})
