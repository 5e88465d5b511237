"""What the discriminator knows and the generator may lack. It is all counted from the generator's own training rows.

So it never contains an event that is being judged. No table has more than a fixed number of entries for an item.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import sparse

from common.data import item_graph, trend
from common.data.dataset import TrainingData
from common.data.events import pair_keys
from common.model import ridge, windows
from common.model.memory import require_memory
from common.model.records import DirectLinks, Query, Tables
from common.model.rows import Rows

LINKS = 128  # that an item keeps in each table of pairs
DIRECT_LINKS = 256  # likewise of direct links, which are dense before they are cut
# With few users, EASE over all items takes seconds. On CiteULike's validation rows, this many links keep nearly all of
# its gain, and 256 keep under half. The items are one short of a power of two, to which `Rows` rounds its entries up.
_FEW_USERS, _FAR_ITEMS, FAR_LINKS, _FAR_L2 = 8192, 16_383, 1024, 0.1
_BANDS = (0, 8, 32, 96, 256)  # edges in the spectrum, from broad tastes to narrow ones
_SOON = 0.7 ** np.arange(6)  # weights by lag
_RECENT, _RECENT_DECAY = 8, 0.7  # events, and what each keeps of the weight of the one after it
_HALF_LIVES = (0.5, 2.0, 8.0)  # of trends, in periods
_OWN_HALF_LIVES = np.array([1 / 50, 1 / 8, 1], np.float32)  # of a user's own counts, as shares of the data's span
_PRIOR_USERS = 5  # who never came back, so that one user cannot give an item the highest rate of repeats
_MOST_PASSED_ON = 256  # of a friend's items


def sources(data: TrainingData) -> set[str]:
    """The kinds of evidence that only some data has. A fitted discriminator needs the same ones."""
    has = {
        "far": data.shape.users <= _FEW_USERS < data.shape.items,
        # With too many users for far links, and no order to go by, these reach the tail. On Gowalla they add 1.5%.
        "two steps": min(data.shape.users, data.shape.items) > _FEW_USERS and not data.is_ordered,
        "order": data.is_ordered,
        "trend": data.is_ordered and data.has_times,
        "repeats": data.is_ordered and data.repeats,
        "friends": data.trust.nnz,
    }
    return {name for name in has if has[name]}


def evidence_tables(data: TrainingData, direct: DirectLinks) -> Tables:
    positives, has = data.positives, sources(data)
    degree = positives.sum(0)
    together = item_graph.held_together(positives, LINKS)
    tables: Tables = {
        "degree": degree,
        "together": Rows.of(together),
        "direct": Rows.of(_direct_links(data, direct)),
        "spectrum": item_graph.spectrum(positives, _BANDS[-1], data.seed) * item_graph.inverse_root(degree)[:, None],
    }
    if "far" in has:
        tables["far"] = Rows.of(_far_links(data))
    if "two steps" in has:
        tables["far"] = Rows.of(item_graph.two_steps(together, 2 * LINKS))
    if "order" in has:
        after = item_graph.followed_by(data.in_order, _SOON)
        pairs = {"next": item_graph.followed_by(data.in_order, _SOON[:1]), "after": after, "before": after.T.tocsr()}
        tables |= {name: Rows.of(item_graph.strongest(matrix, LINKS)) for name, matrix in pairs.items()}
    if "trend" in has:
        log_counts, row = trend.when_asked(data, _HALF_LIVES)
        tables |= {"trend": np.expm1(log_counts), "trend_row": row}
    if "repeats" in has:
        events = data.positive_events
        _, first, counts = np.unique(pair_keys(events.user, events.item), return_index=True, return_counts=True)
        tables["repeat_rate"] = np.bincount(events.item[first], counts > 1, len(degree)) / (degree + _PRIOR_USERS)
        tables["own_half_lives"] = _OWN_HALF_LIVES * (np.ptp(np.asarray(events.time)) or 1)
    if "friends" in has:
        weighted = item_graph.scaled(positives, item_graph.inverse_root(positives.sum(1)), np.ones_like(degree))
        passed_on = item_graph.strongest(weighted, _MOST_PASSED_ON)
        tables |= {"friends": Rows.of(data.trust.maximum(data.trust.T)), "passed_on": Rows.of(passed_on)}
    return tables


def _direct_links(data: TrainingData, direct: DirectLinks) -> sparse.csr_array:
    """Among popular items, what is left of being held together once the others are accounted for. That is EASE."""
    popular = data.positives[:, : direct.items]
    require_memory(popular.dtype.itemsize * popular.shape[1] ** 2)
    weights = ridge.item_weights(popular, ridge.usual_l2(data.shape) if direct.l2 is None else direct.l2)
    return sparse.vstack(
        [item_graph.strongest_of_dense(block, DIRECT_LINKS) for block in item_graph.row_blocks(weights)]
    )


def _far_links(data: TrainingData) -> sparse.csr_array:
    """Direct links that reach far into the tail, where a penalty that suits popular items would leave nothing."""
    blocks = ridge.item_weights_by_users(data.positives, _FAR_L2 * ridge.usual_l2(data.shape), _FAR_ITEMS)
    return sparse.vstack([item_graph.strongest_of_dense(block, FAR_LINKS) for block in blocks])


def votes(tables: Tables, query: Query) -> dict[str, Array]:
    """Each source's weight [batch, items] for every item."""
    batch, items = len(query.user), len(tables["degree"])

    def through(table: str, *parts: Rows) -> Array:
        total = jnp.zeros((batch, items))
        for rows in parts:
            total = rows.add_product_to(tables[table], total, jnp.ones(batch))
        return total

    found: dict[str, Array] = {
        table: through(table, query.history.binary()) for table in ("together", "direct", "far") if table in tables
    }
    if "next" in tables:
        for name, rows in (("last", _latest(query, 1)), ("recent", _latest(query, _RECENT))):
            found |= {f"{table} {name}": through(table, rows) for table in ("together", "next", "after", "before")}
    if "trend" in tables:
        by_user = tables["trend"][tables["trend_row"][query.user]]
        found |= {f"trend {number}": by_user[:, number] for number in range(len(_HALF_LIVES))}
    if "repeat_rate" in tables:
        assert query.sequence is not None
        for number, half_life in enumerate(tables["own_half_lives"]):
            found[f"own {number}"] = query.sequence.with_values(0.5 ** (query.sequence.values / half_life)).dense(items)
    if "friends" in tables:
        found["friends"] = through("passed_on", tables["friends"].take(query.user).binary(), query.new_friends.binary())
    return found


def in_spectrum(tables: Tables, query: Query, items: Array) -> list[Array]:
    """For each band, the history filtered to it [batch, candidates], as in GF-CF."""
    table, bands = tables["spectrum"], np.eye(len(_BANDS) - 1).repeat(np.diff(_BANDS), axis=0)
    tastes = [query.history.dot(table, jnp.ones_like)]
    if "next" in tables:
        tastes.append(_latest(query, _RECENT).dot(table))
    by_band = table[items] @ jnp.concatenate([taste[:, :, None] * bands for taste in tastes], axis=2)
    return list(jnp.moveaxis(by_band, 2, 0) * tables["degree"][items])


def of_items(tables: Tables, items: Array) -> list[Array]:
    """What holds of the candidates [batch, candidates] for every user."""
    return [jnp.log1p(tables["degree"][items])] + ([tables["repeat_rate"][items]] if "repeat_rate" in tables else [])


def _latest(query: Query, count: int) -> Rows:
    """The items of each user's last events, weighted by how recent they are."""
    latest = windows.latest(query, count)
    weights = _RECENT_DECAY ** (latest.events.length[:, None] - 1.0 - jnp.arange(count))
    return Rows(count * jnp.arange(len(query.user)), latest.events.length, latest.items().ravel(), weights.ravel())
