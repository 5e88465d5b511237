"""MBSGAN's default step in eager PyTorch, from the same tables: bags for sparse products, and fused AdamW."""

import json
import statistics
import sys
import time
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, embedding_bag, pad, softplus

HEAD, PAIRED = 1024, 256
Tables = dict[str, Tensor]


def entries(tables: Tables, name: str, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The position in `rows`, the column and the value of each stored entry of those rows."""
    length = tables[f"{name}/length"][rows]
    row = torch.repeat_interleave(length)
    entry = torch.arange(len(row)) + (tables[f"{name}/start"][rows] + length - length.cumsum(0))[row]
    return row, tables[f"{name}/columns"][entry], tables[f"{name}/values"][entry]


def dense(row: Tensor, column: Tensor, values: Tensor, height: int, width: int) -> Tensor:
    """Columns from `width` on are dropped."""
    flat = torch.zeros(height * (width + 1)).scatter_add_(0, row * (width + 1) + column.clamp(max=width), values)
    return flat.view(height, -1)[:, :width]


def gains(powers: Tensor, initial: tuple[float, ...], activity: Tensor) -> tuple[Tensor, ...]:
    return (torch.tensor(initial) * torch.exp(10 * activity @ powers)).split(1, 1)


class Space(nn.Module):
    """One generator, with its draws."""

    def __init__(self, tables: Tables, name: str, vectors: int, width: int, head: int, draws: int) -> None:
        super().__init__()
        self.tables = {key.removeprefix(f"{name}/"): table for key, table in tables.items() if key.startswith(name)}
        self.targets, self.head = len(self.tables["popularity"]), head
        self.edges = torch.tensor(np.unique(np.geomspace(head, self.targets, draws + 1).round().astype(int)))
        self.vectors, self.bias = nn.Parameter(0.05 * torch.randn(vectors, width)), nn.Parameter(torch.zeros(vectors))
        self.mapping = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
        self.powers = nn.Parameter(torch.zeros(3, 2))

    def draw_columns(self, neighbours: tuple[Tensor, Tensor], scale: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The step's targets, each target's column, and what each user's neighbours have."""
        drawn = self.edges[:-1] + (torch.rand(len(self.edges) - 1) * self.edges.diff()).long()
        target = torch.cat([torch.arange(self.head), drawn])
        place = torch.full((self.targets,), len(target)).index_put_((target,), torch.arange(len(target)))
        via, column, values = entries(self.tables, "normalised", neighbours[1])
        return target, place, scale * dense(neighbours[0][via], place[column], values, len(scale), len(target))

    def forward(self, base: Tensor, activity: Tensor, target: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
        user, own = base + 0.3 * self.mapping(base), target[target < len(self.bias)]
        logits = pad(torch.addmm(self.bias[own], user, embedding(own, self.vectors).T), (0, len(target) - len(own)))
        popularity_gain, neighbours_gain = gains(self.powers, (0.5, 3.0), activity)
        return user, logits + popularity_gain * self.tables["popularity"][target] + neighbours_gain * counts

    def draw_pairs(self, user: Tensor, k: int) -> tuple[Tensor, Tensor, Tensor]:
        tables = self.tables
        start, length = tables["sampling/positives/start"][user, None], tables["sampling/positives/length"][user, None]
        positives = tables["sampling/positives/columns"][start + (torch.rand(len(user), k) * length).long()]
        row, column, _ = entries(tables, "sampling/barred", user)
        barred = tables["sampling/barred/length"][user]
        first, free = barred.cumsum(0) - barred, tables["sampling/reach"][user] - barred
        rank = (torch.rand(len(user), k) * free[:, None]).long()
        gaps = row * self.targets + column - torch.arange(len(row)) + first[row]
        skipped = torch.searchsorted(gaps, rank + self.targets * torch.arange(len(user))[:, None], right=True)
        negatives = tables["sampling/order"][(rank + skipped - first[:, None]).clamp(max=self.targets - 1)]
        return positives, negatives, (length[:, 0] > 0) & (free > 0)


class Generators(nn.Module):
    def __init__(self, tables: Tables, settings: dict[str, Any]) -> None:
        super().__init__()
        self.tables, self.settings, width = tables, settings, settings["width"]
        self.item = Space(tables, "item", settings["vectors"], width, HEAD, 256)
        self.social = Space(tables, "social", settings["vectors"], width, 128, 128)
        self.learnt = nn.Linear(width + 3, width, bias=False)
        self.pairs, self.powers = nn.Parameter(torch.zeros(PAIRED, PAIRED)), nn.Parameter(torch.zeros(3, 3))
        self.social_powers = nn.Parameter(torch.zeros(3, 4))
        self.hide_trust()

    def hide_trust(self) -> None:
        """Once an epoch, so it is not timed."""
        tables, rests_on = self.tables, self.tables["social/rests_on"]
        is_shown = torch.rand(len(tables["social/links/values"])) >= self.settings["hidden_trust"]
        tables["social/links/values"] = 2.0 * is_shown - 1
        kept, owner = (rests_on < 0) | is_shown[rests_on], torch.repeat_interleave(tables["neighbours/length"])
        length = torch.bincount(owner[kept], minlength=len(tables["neighbours/length"]))
        columns = tables["neighbours/columns"][: len(kept)][kept]
        shown = {"start": length.cumsum(0) - length, "length": length, "columns": columns, "values": columns}
        tables |= {f"shown_neighbours/{name}": part for name, part in shown.items()}

    def forward(self, user: Tensor) -> list[tuple[Any, ...]]:
        """For each space: mapped vectors, each likelihood's logits, targets, and marks of hidden and shown links."""
        tables, settings, count = self.tables, self.settings, len(user)
        neighbours = entries(tables, "shown_neighbours", user)[:2]
        degree = 1.0 + tables["shown_neighbours/length"][user, None]
        blank = (torch.rand(count) < 0.1) & (degree[:, 0] > 1)
        row, column, rating = entries(tables, "history", user)
        shown = (torch.rand(len(row)) >= settings["hidden_share"]) & ~blank[row]
        fed = shown & (column < settings["vectors"])
        owner, items, weights = row[fed], column[fed], (1 + settings["rating_weight"] * rating[fed]).relu()
        offsets = torch.searchsorted(owner, torch.arange(count))

        def bag(table: Tensor) -> Tensor:
            return embedding_bag(items, table, offsets, mode="sum", per_sample_weights=weights)

        size = torch.ones(count).index_add_(0, owner, weights)[:, None]
        activity = torch.hstack([torch.ones_like(size), size.log() / 2 - 1, degree.log() / 2 - 1])
        taste_gain, inner, outer = gains(self.powers, (0.5, 5.0, 2.0), activity)
        target, place, counts = self.item.draw_columns(neighbours, degree.rsqrt())
        marks = dense(row, place[column], 2.0 * shown - 1, count, len(target))
        taste = taste_gain * (counts[:, :HEAD] @ self.item.vectors[:HEAD].detach())
        base = bag(self.item.vectors) * size.rsqrt() + taste + self.learnt(torch.hstack([taste, activity]))
        base = torch.dropout(base, settings["dropout"], True)
        mapped, logits = self.item(base, activity, target, counts)

        own = bag(tables["item/source"][:, None]) * tables["item/user"][user, None] * tables["item/target"]
        co_rated = (bag(tables["item/co_ratings"]) - (marks[:, :HEAD] < 0) * own).relu()
        logits[:, :HEAD] += outer * torch.log1p(inner * size.rsqrt() * co_rated)
        logits[:, :PAIRED] += 3 * size.rsqrt() * dense(owner, items, weights, count, PAIRED) @ self.pairs
        item_round = mapped, [logits], target, marks < 0, marks > 0, tables["history/length"][user]

        target, place, counts = self.social.draw_columns(neighbours, degree.rsqrt())
        marks, trusts_back = (
            dense(row, place[column], values, count, len(target))
            for row, column, values in (entries(tables, f"social/{name}", user) for name in ("links", "trusters"))
        )
        mapped, logits = self.social(base, activity, target, torch.zeros(1))
        own, of_trust, inner, outer = gains(self.social_powers, (0.5, 4.0, 30.0, 1.5), activity)
        whole = own * logits.detach() + of_trust * trusts_back + outer * torch.log1p(inner * counts)
        barred = (marks > 0) | (target == tables["social/rank"][user, None])
        return [item_round, (mapped, [logits, whole], target, marks < 0, barred, tables["social/links/length"][user])]


class Discriminator(nn.Module):
    def __init__(self, vectors: int, width: int) -> None:
        super().__init__()
        self.targets, self.project = nn.Parameter(0.1 * torch.randn(vectors + 1, 8)), nn.Linear(width, 7, bias=False)

    def forward(self, user: Tensor, targets: Tensor) -> tuple[Tensor, ...]:
        rows = embedding(targets.clamp(max=len(self.targets) - 1), self.targets)
        return (pad(self.project(user), (0, 1), value=1)[:, None] * rows).sum(2).chunk(3, 1)


def likelihood_loss(logits: Tensor, hidden: Tensor, shown: Tensor) -> Tensor:
    count, log_share = hidden.sum(1, keepdim=True), logits.masked_fill(shown, -1e4).log_softmax(1)
    share, scale = log_share.exp(), count.clamp(min=1)
    with torch.no_grad():
        for _ in range(2):
            scale = count.clamp(min=1) / (share / (1 + scale * share)).sum(1, keepdim=True)
    return (torch.log1p(scale * share) - hidden * (log_share + scale.log())).sum(1) * (count[:, 0] > 0)


def run(tables: str, settings: dict[str, Any], batch: int, steps: int) -> dict[str, float]:
    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
    arrays = np.load(tables)
    loaded = {
        name: torch.tensor(array, dtype=torch.long if array.dtype.kind == "i" else torch.float)
        for name, array in arrays.items()
    }
    generators = Generators(loaded, settings)
    judges = [Discriminator(settings["vectors"], settings["width"]) for _ in range(2)]
    networks: list[nn.Module] = [generators, *judges]
    optimisers = {net: torch.optim.AdamW(net.parameters(), settings["learning_rate"], fused=True) for net in networks}

    def descend(network: nn.Module, losses: Tensor) -> float:
        optimisers[network].zero_grad()
        (loss := losses.mean()).backward(inputs=list(network.parameters()))
        optimisers[network].step()
        return loss.item()

    def step() -> tuple[float, float]:
        start, user = time.perf_counter(), torch.randint(len(loaded["history/start"]), (batch,))
        total = torch.zeros(batch)
        parts = zip(
            (generators.item, generators.social), judges, (1, settings["social_weight"]), generators(user), strict=True
        )
        for space, judge, weight, (mapped, every, target, hidden, shown, links) in parts:
            logits = every[0]
            positives, negatives, plays = space.draw_pairs(user, settings["k"])
            columns = logits.detach().masked_fill(shown, -torch.inf).topk(settings["k"]).indices
            targets = torch.hstack([positives, target[columns], negatives])
            positive, candidate, negative = judge(mapped.detach(), targets)
            descend(judge, plays * (softplus(candidate - positive) + softplus(negative - candidate)).mean(1))
            with torch.no_grad():
                positive, candidate, _ = judge(mapped, targets)
            game = -plays.float() * (logits.gather(1, columns).softmax(1) * softplus(candidate - positive)).sum(1)
            likelihood = sum(likelihood_loss(one, hidden, shown) for one in every) * (1.0 + links).rsqrt()
            total = total + weight * (likelihood + settings["adversarial_weight"] * game)
        loss = descend(generators, total)
        return time.perf_counter() - start, loss

    times, losses = zip(*[step() for _ in range(steps + 3)][3:], strict=True)
    return {"seconds": statistics.median(times), "loss": statistics.mean(losses)}


if __name__ == "__main__":
    print(json.dumps(run(**json.loads(sys.argv[1]))))
