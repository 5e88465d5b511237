"""Fitting the discriminator to validation rows, which are real events that the generator has not learnt from."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from operator import itemgetter
from typing import Any

import jax
import numpy as np
from jax import Array

from common.correction import discriminator
from common.correction.candidates import FROM_GENERATOR, Candidates, candidates
from common.data.interactions import Interactions
from common.evaluation.evaluator import Evaluator
from common.evaluation.ranking import Score
from common.evaluation.scorer import Scorer
from common.model.records import Query, Tables
from common.training import devices

_MOST_EXAMPLES = 8192  # users with a real event among their candidates: enough for a few hundred weights
_USERS_IN_A_CALL = 128
_CUTOFF = 20


def with_correction(scorer: Scorer, evidence: Tables, fitted: Tables, held_out: bool = False) -> Scorer:
    """With `held_out`, no user is scored by a head that has learnt from their validation rows."""
    fitted = fitted | {"held_out": np.bool_(held_out)}
    return replace(scorer, correction=jax.device_put({"evidence": evidence, "discriminator": fitted}))


def fit_discriminator(scorer: Scorer, evidence: Tables, validation: Interactions, seed: int) -> Tables:
    """Its variables, and the scales of what it reads."""
    tables = _examples(scorer, evidence, validation, seed)
    runner = _runner(seed)
    states = jax.jit(discriminator.LEARNING.init)(jax.random.key(seed), {"scales": tables["scales"]})
    params = runner(*runner.replicate((states, tables)), 0)[1]
    return jax.device_get({"variables": devices.on_one_device(params["discriminator"]), "scales": tables["scales"]})


@lru_cache(maxsize=1)
def _runner(seed: int) -> devices.EpochRunner:
    return devices.EpochRunner(discriminator.LEARNING, discriminator.BATCH_SIZE, seed)


def candidates_of(scorer: Scorer, evidence: Tables, users: np.ndarray) -> Iterator[tuple[np.ndarray, Candidates]]:
    """Batches of the users, with their candidates on the host."""
    find = _compiled(scorer.scoring.score, scorer.data.repeats)
    for first in range(0, len(users), _USERS_IN_A_CALL):
        some = users[first : first + _USERS_IN_A_CALL]
        found = find(
            scorer.weights, evidence, scorer.audience.query, np.resize(some, _USERS_IN_A_CALL).astype(np.int32)
        )
        yield some, jax.tree.map(itemgetter(slice(len(some))), jax.device_get(found))


@lru_cache(maxsize=1)
def _compiled(score: Score, repeats: bool) -> Any:
    def find(weights: Any, evidence: Tables, everyone: Query, users: Array) -> Candidates:
        query = everyone.take(users)
        with jax.default_matmul_precision("highest"):
            return candidates(evidence, score(weights, query), query, repeats)

    return jax.jit(find)


def _examples(scorer: Scorer, evidence: Tables, validation: Interactions, seed: int) -> Tables:
    """Users' candidates, with the real events among them weighted as NDCG weighs a hit."""
    positives = validation.positives()
    users = np.random.default_rng(seed).permutation(Evaluator(scorer.seen, validation).users)
    ideal = np.cumsum(1 / np.log2(np.arange(_CUTOFF) + 2))[np.clip(np.bincount(positives.user), 1, _CUTOFF) - 1]
    size, count = min(len(users), _MOST_EXAMPLES), 0
    tables: Tables = {}
    for user, found in candidates_of(scorer, evidence, users):
        real = positives.has(user[:, None], np.asarray(found.items)) & (found.logits > -np.inf)
        kept = np.flatnonzero(real.any(1))[: size - count]
        parts: Tables = {
            "user": user,
            "logits": found.logits,
            "features": found.features,
            "real": np.float32(real / ideal[user, None]),
        }
        tables = tables or {name: np.zeros((size, *part.shape[1:]), part.dtype) for name, part in parts.items()}
        for name, part in parts.items():
            tables[name][count : count + len(kept)] = part[kept]
        count += len(kept)
        if count == size:
            break
    count = max(count, 1)
    return tables | {"count": np.int32(count), "scales": _scales(tables["logits"][:count], tables["features"][:count])}


def _scales(logits: np.ndarray, features: np.ndarray) -> Tables:
    """Not every model's score is a logit, so the spread of its candidates' scores is taken as the unit."""
    logits, features = logits[:1000], features[:1000]
    unit = np.ma.masked_invalid(logits[:, :FROM_GENERATOR]).std(1).mean()
    sample = features[logits > -np.inf]
    deviation = sample.std(0, dtype=np.float64)
    scales = {
        "unit": unit or 1.0,
        "mean": sample.mean(0, dtype=np.float64),
        "deviation": np.where(deviation > 1e-6, deviation, 1),
    }
    return {name: np.asarray(value, np.float32) for name, value in scales.items()}
