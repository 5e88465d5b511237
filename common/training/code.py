"""A digest of the code that trains a model, so that results from before an edit are never taken for current ones."""

import ast
import hashlib
import sys
import sysconfig
import uuid
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

_OWN = ("common", "fmgan_jax", "mbsgan_jax", "gan_recsys")
_LIBRARIES = tuple(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib"))

# By module: its spec, which a reload replaces, and its source. A file that is edited later is not the code that runs.
_sources: dict[str, tuple[Any, bytes]] = {}


def code_digest(*roots: Any) -> str:
    """Covers the modules and all that they import, less other libraries. Comments and layout do not count.

    Code with no file, such as a notebook's cell, matches nothing, so its runs are never reused.
    """
    if not all(map(_has_source, roots)):
        return uuid.uuid4().hex
    packages = {*_OWN, *(root.__name__.partition(".")[0] for root in roots)}
    texts, waiting = {}, list(roots)
    while waiting:
        if (module := waiting.pop()).__name__ not in texts:
            texts[module.__name__], names = _parsed(_source(module), module.__package__ or "")
            imported = (sys.modules[name] for name in names if _has_source(sys.modules.get(name)))
            waiting += [one for one in imported if one.__name__.partition(".")[0] in packages or not _is_library(one)]
    return hashlib.sha256("\0".join(sorted(texts.values())).encode()).hexdigest()


def note_sources() -> None:
    """Reads this project's modules as they stand on import."""
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in _OWN and _has_source(module):
            _source(module)


def _has_source(module: Any) -> bool:
    file = getattr(module, "__dict__", {}).get("__file__") or ""
    return file.endswith(".py") and Path(file).is_file()


def _is_library(module: ModuleType) -> bool:
    return str(module.__file__).startswith(_LIBRARIES) or "-packages" in str(module.__file__)


def _source(module: ModuleType) -> bytes:
    if module.__name__ not in _sources or _sources[module.__name__][0] is not module.__spec__:
        _sources[module.__name__] = module.__spec__, Path(str(module.__file__)).read_bytes()
    return _sources[module.__name__][1]


@lru_cache(maxsize=256)
def _parsed(source: bytes, package: str) -> tuple[str, list[str]]:
    """The code without its comments, and the names of what it may import."""
    tree, names = ast.parse(source), []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parent = package.rsplit(".", node.level - 1)[0] if node.level else ""
            module = ".".join(part for part in (parent, node.module) if part)
            names += [module, *(f"{module}.{alias.name}" for alias in node.names)]
    return ast.unparse(tree), names
