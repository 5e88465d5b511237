"""Our recipe for events in time: after each event, the generator predicts one that follows."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from common.data import trend
from common.data.dataset import Shape, TrainingData
from common.model import sequences, windows
from common.model.ensemble import ensemble
from common.model.optimiser import adamw, train_states
from common.model.pools import even_pool
from common.model.records import (
    Batch,
    ItemVectors,
    Learning,
    Model,
    Params,
    Query,
    Scoring,
    SharedPass,
    States,
    Tables,
    Vectors,
    game,
)
from common.model.windows import Dropout, Positions
from common.settings import filled
from fmgan_jax import own_items
from fmgan_jax.discriminator import ItemDiscriminator
from fmgan_jax.sequence_generator import HALF_LIVES, SequenceGenerator
from fmgan_jax.settings import Settings

# These were chosen on the validation rows of MovieLens, Amazon's Beauty and Toys, and Online Retail.
_WIDTH, _DECAY, _ADVERSARIAL_WEIGHT = 64, 0.1, 0.1  # twice the width gained nothing
# For short histories and for long ones. Short ones overfit sooner, and their epochs have fewer steps.
_WINDOWS, _DROPOUTS, _RATES, _AVERAGINGS = (16, 64), (0.5, 0.1), (0.01, 0.005), (0.8, 0.5)
_NEXT_ITEM_HORIZONS = 1.5, 1.0  # a short history has so few targets that the next but one is worth learning too
_PERIOD_HORIZONS = 3.0, 20.0  # the range of the horizon where lists are for a period
_MOST_STALE = 6  # periods. A list serves for about a tenth of the data, so training sees trends up to that old.
# The items' vectors learn each past season by heart, which leaves the trend's learnt gains too low for a new one. So
# validation may add a multiple of the log count at the middle half-life.
_MORE_TREND = (0.0, 0.25, 0.5, 0.8, 1.2, 1.7, 2.4)
# Lists are for now, so a target's weight halves with each quarter of the events that came after it. The mean is 1.
_RECENCY = 2 ** np.linspace(-4, 0, trend.PERIODS, dtype=np.float32)
_RECENCY /= _RECENCY.mean()
_GAME_STRIDE = 16  # the game is played on every 16th item of the pool, at the end of each window, which is nearly free
_NEVER = -1e9  # a logit whose exponential is 0, and which unlike -inf leaves a finite gradient


def sized(settings: Settings, data: TrainingData) -> Settings:
    sequences.check_has_times(data, "model.objective=next_items")
    is_long = sequences.has_long_histories(data.shape)
    settings = filled(settings, hidden=_WIDTH, window=_WINDOWS[is_long], dropout=_DROPOUTS[is_long])
    settings = filled(settings, learning_rate=_RATES[is_long], decay=_DECAY, averaging=_AVERAGINGS[is_long])
    settings = filled(settings, adversarial_weight=_ADVERSARIAL_WEIGHT, own_counts=data.repeats)
    settings = filled(settings, members=1 if is_long and not data.has_trends else 2)
    settings = filled(
        settings,
        trend=data.has_trends,
        horizon=_period_horizon(data) if data.has_trends else _NEXT_ITEM_HORIZONS[is_long],
    )
    return replace(settings, discriminator_hidden=settings.discriminator_hidden or settings.hidden)


def _period_horizon(data: TrainingData) -> float:
    """The number of events that a user who is active at all has in the time that a list serves for."""
    events = data.positive_events
    users = events.user[trend.period_of(events) >= trend.period_of(events).max() - _MOST_STALE]
    return float(np.clip(len(users) / len(np.unique(users)), *_PERIOD_HORIZONS))


def build(settings: Settings, shape: Shape) -> Model:
    schedule = sequences.schedule(shape, settings.window)._replace(averaging=settings.averaging)
    schedule = schedule._replace(choices=_MORE_TREND if settings.trend else ())
    model = Model(_learning(settings, shape), _scoring(settings, shape), schedule)
    return ensemble(model, settings.members) if settings.members > 1 else model


class Generated(NamedTuple):
    """A window's likelihood loss, and a round of the game after its last event."""

    likelihood_loss: Array  # [batch]
    query: Array  # [batch, width]
    real: Array  # int32 [batch]: the item that came
    picks: Array  # int32 [picks]: the items that the generator picks among
    chances: Array  # [batch, picks]: of its picking each; all 0 for an empty window


def _learning(settings: Settings, shape: Shape) -> Learning:
    generator: Any = SequenceGenerator(settings, shape.items)
    discriminator: Any = ItemDiscriminator(shape.items, settings.discriminator_hidden)

    def prepare(data: TrainingData) -> Tables:
        tables = windows.window_tables(data, settings.window)
        if settings.trend:
            tables |= {"trend": trend.log_counts(data.in_order, HALF_LIVES), "period": trend.period_of(data.in_order)}
            tables |= {"first_period": trend.first_period(data.in_order), "asked_in": trend.asked_in(data)}
        return tables

    def init(key: Array, tables: Tables) -> States:
        (first, second), item = jax.random.split(key), jnp.zeros(1, jnp.int32)
        networks = {"generator": sequences.init(generator, first, tables, settings.window)}
        if settings.adversarial_weight:
            networks["discriminator"] = discriminator.init(second, jnp.zeros((1, settings.hidden)), item, item)
        own_rate = _RATES[sequences.has_long_histories(shape)]
        # As over sets of items, the decay is a rate for each epoch at the model's own learning rate.
        return train_states(
            adamw(settings.learning_rate, settings.decay / (sequences.steps(shape) * own_rate)), **networks
        )

    def generate(params: Params, tables: Tables, batch: Batch) -> Generated:
        own, cut = generator.bind(params["generator"]), windows.of_batch(tables, batch, settings.window)
        positions = Positions.of(cut, windows.places_for(tables, len(batch.index), settings.window))
        query = own(cut, positions, Dropout.of(batch, positions, settings.dropout))
        ahead, stale = positions.pack(batch.uniform(0, settings.window, 2)).T
        event = windows.draw_targets(tables, batch, cut, positions, settings.horizon, ahead)
        target, pool = tables["sequence"].columns[event], even_pool(batch.shared_key, shape.items, settings.pool)

        # The softmax is over the target and the pool, in which each item stands for its whole band.
        on_pool = own.logits(query, pool.columns) + pool.log_band
        on_target = jnp.sum(query * own.item_vectors[target], axis=1) + own.bias[target]
        barred = pool.columns == target[:, None]
        if settings.trend:
            period = jnp.maximum(tables["period"][event] - (stale * _MOST_STALE).astype(jnp.int32), 0)
            on_pool += own.trend_logits(tables["trend"][:, :, pool.columns])[period]
            on_target += own.trend_logits(tables["trend"][period, :, target][:, :, None])[:, 0]
            # Nobody passed over an item before it was on offer, and counting that would hold new items down.
            barred |= tables["first_period"][pool.columns] > tables["period"][event, None]
        if settings.own_counts:
            on_pool += own.count_logits(query, pool.columns, *own_items.pool_counts(cut, positions, pool))
            counts = own_items.target_counts(cut, positions, target)
            on_target += own.count_logits(query, target[:, None], *counts)[:, 0]
        else:  # what the user already has will never be listed, so the generator need not learn to hold it down
            barred |= own_items.seen(cut, positions, pool)
        losses = jnp.logaddexp(on_target, jax.nn.logsumexp(jnp.where(barred, _NEVER, on_pool), axis=1)) - on_target
        if settings.trend:
            losses *= jnp.asarray(_RECENCY)[tables["period"][event]]

        last, picks = positions.last(query, cut), pool.columns[::_GAME_STRIDE]
        chances = jax.nn.softmax(own.logits(last, picks) + pool.log_band[::_GAME_STRIDE])
        loss = positions.total(losses) / windows.mean_window(tables)
        real, plays = positions.last(target, cut), cut.events.length[:, None] > 0
        return Generated(loss, jax.lax.stop_gradient(last), real, picks, chances * plays)

    def judge(params: Params, generated: Generated) -> tuple[Array, Array]:
        """-log D(real), and the expectation of -log(1 - D(pick)), both [batch]."""
        on_real, on_picks = discriminator.apply(
            params["discriminator"], generated.query, generated.real, generated.picks
        )
        chances = generated.chances
        return jax.nn.softplus(-on_real) * chances.sum(axis=1), jnp.sum(chances * jax.nn.softplus(on_picks), axis=1)

    def discriminator_loss(params: Params, generated: Generated, tables: Tables, batch: Batch) -> Array:
        return jnp.add(*judge(params, generated))  # equation 10

    def generator_loss(params: Params, generated: Generated, tables: Tables, batch: Batch) -> Array:
        """Equation 13, with the likelihood in place of equation 11."""
        loss = settings.reconstruction_weight * generated.likelihood_loss
        return loss - settings.adversarial_weight * judge(params, generated)[1] if settings.adversarial_weight else loss

    both = game(discriminator_loss, generator_loss)
    learning = Learning(
        prepare, init, both if settings.adversarial_weight else both[1:], SharedPass(("generator",), generate)
    )
    return windows.over_windows(learning, settings.window)


class Frozen(NamedTuple):
    variables: Params
    trend_logits: Array | None  # [periods, items]
    asked_in: Array | None  # [users + 1]: the period that each list is for


def _scoring(settings: Settings, shape: Shape) -> Scoring[Frozen]:
    generator: Any = SequenceGenerator(replace(settings, dtype="float32"), shape.items)

    def freeze(params: Params, tables: Tables) -> Frozen:
        if not settings.trend:
            return Frozen(params["generator"], None, None)
        learnt = generator.bind(params["generator"]).trend_logits(tables["trend"])
        return Frozen(params["generator"], learnt + tables["choice"] * tables["trend"][:, 1], tables["asked_in"])

    def query_vectors(frozen: Frozen, query: Query) -> Array:
        return sequences.after_last_event(generator, frozen.variables, query, settings.window)

    def item_vectors(frozen: Frozen) -> ItemVectors:
        return ItemVectors(frozen.variables["params"]["item_vectors"], frozen.variables["params"]["bias"])

    def score(frozen: Frozen, query: Query) -> Array:
        own, vector, everything = generator.bind(frozen.variables), query_vectors(frozen, query), slice(None)
        logits = own.logits(vector, everything)
        if frozen.trend_logits is not None and frozen.asked_in is not None:
            logits += frozen.trend_logits[frozen.asked_in[query.user]]
        if settings.own_counts:
            counts = own_items.all_counts(windows.latest(query, settings.window), shape.items)
            logits += own.count_logits(vector, everything, *counts)
        return logits

    return Scoring(freeze, score, serves_new_users=True, vectors=Vectors(query_vectors, item_vectors))
