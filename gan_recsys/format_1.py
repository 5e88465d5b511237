"""The migration of what release 0.1.0 stored, which is format 1.

There a 0 in some settings meant "sized from the data", and the sizes were not stored. So the rules of that release are
frozen here, numbers and all. They must not follow any later change to the models.
"""

import math
from typing import Any

import numpy as np
import pandas as pd

from common.data.loading import load_dataset
from common.data.settings import DataSettings
from common.errors import InputError
from common.settings import AUTO, parse
from common.training.folder import new_manifest
from fmgan_jax.paper import SETTINGS as FMGAN_PAPER

Tree = dict[str, Any]

MIXED_BLEND = "blend 0.1.0"  # which no later release trains
_UNCORRECTED = {"model.correction": False}
_ROW_GAME = ("zr_weight", "l2", "discriminator_l2")
# The settings in which 0 meant auto and is now a real value.
_ZERO_WAS_AUTO = {
    "mbsgan": ("decay",),
    "ease": ("l2",),
    "blend": ("l2",),
    "ials": ("alpha", "l2"),
    "cfgan": _ROW_GAME,
    "gcgan": _ROW_GAME,
}
_TABLES = {"circle": "neighbours", "vouched": "normalised", "vouched_head": "normalised_head", "pools": "sampling"}
_TABLES |= {"urn": "negatives", "owners": "pair_users"}
# The blend's partner had these settings, which were the defaults.
_PARTNERS: dict[str, Tree] = {
    "fmgan": {"objective": "hidden_items", "condition": "history", "user_embedding": "history", "embedding_size": 10}
    | {"filter": True, "filter_span": "halves", "filter_start": "identity", "depth": 2, "hidden": 0}
    | {"discriminator_hidden": 16, "rating_weight": 0.2, "learning_rate": 0.0}
    | {"adversarial_weight": 1.0, "decay": 0.1, "dropout": 0.35, "averaging": 0.94},
    "mbsgan": {"objective": "hidden_links", "width": 0, "vectors": 0, "mapping": True, "social_game": True}
    | {"item_paths": True, "hidden_share": 0.0, "rating_weight": 0.2, "learning_rate": 0.0, "decay": 0.0},
}


def tuned_config(settings: Tree) -> Tree:
    """The settings of a best.py. It did not record the rows that it was tuned on, so they are read again."""
    data = {key.removeprefix("data."): value for key, value in settings.items() if key.startswith("data.")}
    try:
        tuned_on = load_dataset(parse(DataSettings, data), social=False).known_digest()
    except InputError:
        tuned_on = "rows that cannot be read now"
    settings = settings if settings["model.name"] == "blend" else settings | _UNCORRECTED
    return _with_auto(settings) | {"tuned_on": tuned_on}


def _with_auto(settings: Tree) -> Tree:
    """Dotted settings with auto in place of each 0 that meant it and would now be taken at its word."""
    keys = [f"model.{name}" for name in _ZERO_WAS_AUTO.get(settings["model.name"], ())]
    return settings | {key: AUTO for key in keys if settings.get(key) == 0}


def migrated_manifest(manifest: Tree) -> Tree:
    return new_manifest(_with_auto(manifest["settings"]), manifest["epochs"], manifest["data"], code="release 0.1.0")


def migrate(
    manifest: Tree, arrays: Tree, seen: pd.DataFrame, users: int, items: int
) -> tuple[Tree, Tree, pd.DataFrame]:
    """The manifest, the arrays and the events of format 2. Each stored pair becomes one event, with no time."""
    settings, positives = manifest["settings"], seen[seen["positive"]]
    links = int(arrays["tables"]["friends"]["length"].sum())
    shape = {"users": users, "items": items, "interactions": len(positives), "links": links}
    name = settings["model.name"]
    model = {key.removeprefix("model."): value for key, value in settings.items() if key.startswith("model.")}
    model = _sized(name, model, shape, positives)
    params, tables = arrays["params"], _renamed(arrays["tables"], _TABLES)
    if name == "blend":
        model["name"] = MIXED_BLEND
        name, own = model["partner"], _sized(model["partner"], _PARTNERS[model["partner"]], shape, positives)
        model["partner_settings"] = ";".join(f"{key}={value}" for key, value in own.items())
    else:
        own = model
    if name == "fmgan":
        params = params | {"generator": {"params": _fmgan_generator(params["generator"]["params"], own)}}
        tables["id_order"] = np.arange(items, dtype=np.int32)  # the paper's filter ran from the most popular item
    elif name == "mbsgan" and own["objective"] == "paper":
        params = _mbsgan_paper(params, tables["social"]["rank"], items)
    elif name == "mbsgan" and "social_generator" in params:
        params = params | {"social_generator": {"params": {"generator": params["social_generator"]["params"]}}}
    elif name != "mbsgan":  # the baselines' networks were plain dicts, and are Flax modules
        params = {network: _renamed(tree, {"weights": "kernel"}) for network, tree in params.items()}
        params = {key: {"params": {"layers": tree} if key == "attention" else tree} for key, tree in params.items()}

    resolved = settings | {f"model.{key}": value for key, value in model.items()} | _UNCORRECTED
    files = [settings[f"data.{role}"] for role in ("ratings", "trust", "test", "titles")]
    about = {
        "resolved": resolved,
        "shape": shape,
        "counts": False,
        "split": "random",
        "form": {},
        "files": [path for path in files if path],
    }
    events = seen[["user", "item", "rating"]].rename(columns={"rating": "value"})
    arrays = arrays | {"params": params, "tables": tables, "correction": {}}
    return migrated_manifest(manifest) | {"model": about}, arrays, events


def _sized(name: str, settings: Tree, shape: dict[str, int], positives: pd.DataFrame) -> Tree:
    users, items, interactions, links = shape.values()
    history = interactions / users

    def fill(**rules: float) -> Tree:
        return settings | {key: settings.get(key) or value for key, value in rules.items()}

    if name == "fmgan":
        steps = math.ceil(users / min(max(math.ceil(users / 8), 8), 256))
        settings = fill(hidden=256 if items <= 50_000 else 128, learning_rate=min(0.01, 0.04 / math.sqrt(steps)))
        return fill(discriminator_hidden=settings["hidden"], head=items)
    if name == "mbsgan":
        return fill(
            hidden_trust=0.0,
            width=2 ** round(math.log2(min(max(history, 32), 128))),
            vectors=max(4096, interactions // 64),
            social_vectors=settings["vectors"] or max(4096, links // 64),
            hidden_share=min(0.4, max(0.25, 10 / history)),
            learning_rate=min(0.015, max(0.005, 2.4 / math.sqrt(interactions))),
            decay=min(0.4, max(0.1, 8 / history)),
        )
    if name in ("ease", "blend"):
        return fill(l2=100 + 5 * history)
    if name == "ials":
        settings = fill(alpha=0.35 * (users * items / interactions) ** 0.5)
        typical_column = math.exp(np.log(np.bincount(positives["item"])[positives["item"]]).mean())
        return fill(l2=(1 + settings["alpha"]) * 1.1 * (typical_column * history) ** 0.25)
    if name in ("cfgan", "gcgan"):
        zr_weight = 0.02 if settings.get("scheme", "zr") == "zr" else 0.05
        return fill(zr_weight=zr_weight, l2=0.01 * history / users, discriminator_l2=0.05 * history / items**0.5)
    return settings


def _fmgan_generator(old: Tree, settings: Tree) -> Tree:
    first, rest = old["input_layer"], old["output_layers"]
    deeper = [rest[f"Dense_{number}"] for number in range(settings["depth"] - 2)]
    if any(settings.get(key) != value for key, value in FMGAN_PAPER.items()):
        rest = _renamed(rest, {f"Dense_{number}": f"layers_{number}" for number in range(len(deeper))})
        return old | {"output_layers": rest}
    joined = {"kernel": np.vstack([first["taste_kernel"], first["condition_kernel"]]), "bias": rest["first_bias"]}
    return {
        "user_vectors": {"embedding": old["user_vectors"]},
        "item_vectors": {"embedding": first["item_vectors"]},
        **({"filter": first["joint_filter"]} if settings["filter"] else {}),
        **{f"layers_{number}": layer for number, layer in enumerate([joined, *deeper])},
        "output": {"kernel": rest["kernel"], "bias": rest["bias"]},
    }


def _mbsgan_paper(old: Tree, rank: np.ndarray, items: int) -> Tree:
    """The base vectors get a network of their own. Targets that had no vector get zeros, and users their own codes."""

    def generator(tree: Tree, targets: np.ndarray) -> Tree:
        missing = len(targets) - len(tree["bias"])
        vectors, bias = np.pad(tree["vectors"], ((0, missing), (0, 0))), np.pad(tree["bias"], (0, missing))
        return {"params": tree | {"vectors": vectors[targets], "bias": bias[targets]}}

    item = old["item_generator"]["params"]
    new = old | {"base": {"params": item["base"]}, "item_generator": generator(item["generator"], np.arange(items))}
    if "social_generator" in old:
        new["social_generator"] = generator(old["social_generator"]["params"], rank)
    return new


def _renamed(tree: Any, names: dict[str, str]) -> Any:
    return (
        {names.get(key, key): _renamed(part, names) for key, part in tree.items()} if isinstance(tree, dict) else tree
    )
