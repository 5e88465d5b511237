"""Several copies of a model that learn side by side, from their own starts and draws, and score by their mean."""

from typing import Any

import jax
import jax.numpy as jnp
from flax.training.train_state import TrainState
from jax import Array

from common.model.records import (
    Batch,
    ItemVectors,
    Learning,
    Model,
    Params,
    Query,
    Scoring,
    States,
    Tables,
    Update,
    Vectors,
)


def ensemble(model: Model, size: int) -> Model:
    """For a model with vectors. Each network's variables become a dict by member."""
    members = [f"member_{number}" for number in range(size)]
    return model._replace(learning=_learning(model.learning, members), scoring=_scoring(model.scoring, members))


def _own(params: Params, member: str) -> Params:
    return {name: variables[member] for name, variables in params.items()}


def _learning(one: Learning, members: list[str]) -> Learning:
    def init(key: Array, tables: Tables) -> States:
        each = {
            member: one.init(own, tables)
            for member, own in zip(members, jax.random.split(key, len(members)), strict=True)
        }
        return {
            name: TrainState.create(
                apply_fn=None, params={member: each[member][name].params for member in members}, tx=state.tx
            )
            for name, state in each[members[0]].items()
        }

    def own_draws(batch: Batch, member: str) -> Batch:
        number = members.index(member)
        keys = jax.vmap(jax.random.fold_in, (0, None))(batch.keys, number)
        return batch._replace(keys=keys, shared_key=jax.random.fold_in(batch.shared_key, number))

    def generate(params: Params, tables: Tables, batch: Batch) -> dict[str, Any]:
        return {member: one.generate.run(_own(params, member), tables, own_draws(batch, member)) for member in members}

    def for_all(update: Update) -> Update:
        def loss(params: Params, generated: dict[str, Any], tables: Tables, batch: Batch) -> Array:
            losses = [
                update.loss(_own(params, member), generated[member], tables, own_draws(batch, member))
                for member in members
            ]
            return jnp.stack(losses).mean(0)

        return update._replace(loss=loss)

    return one._replace(
        init=init, updates=tuple(map(for_all, one.updates)), generate=one.generate._replace(run=generate)
    )


def _scoring(one: Scoring[Any], members: list[str]) -> Scoring[list[Any]]:
    vectors = one.vectors
    assert vectors is not None

    def freeze(params: Params, tables: Tables) -> list[Any]:
        return [one.freeze(_own(params, member), tables) for member in members]

    def score(weights: list[Any], query: Query) -> Array:
        return sum((one.score(own, query) for own in weights), jnp.zeros(())) / len(members)

    def query_vectors(weights: list[Any], query: Query) -> Array:
        return jnp.hstack([vectors.query(own, query) for own in weights]) / len(members)

    def item_vectors(weights: list[Any]) -> ItemVectors:
        tables, biases = zip(*map(vectors.items, weights), strict=True)
        return ItemVectors(jnp.hstack(tables), sum(biases) / len(members))

    return Scoring(freeze, score, one.serves_new_users, Vectors(query_vectors, item_vectors))
