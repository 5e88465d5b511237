import os

import pytest

import gan_recsys


@pytest.mark.skipif("GAN_RECSYS_DATA" not in os.environ, reason="needs MovieLens 100K under GAN_RECSYS_DATA")
def test_fmgan_clearly_beats_popularity_on_movielens():
    test = gan_recsys.fit(preset="ml100k", settings={"train.epochs": 12}).metrics["test"]
    assert test["ndcg@20"] > 1.6 * test["most_popular"]["ndcg@20"]
