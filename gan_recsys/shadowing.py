"""Our package `common` has a name that users' own code often has too. Where theirs hides ours, this says so."""

from importlib.util import find_spec
from pathlib import Path

_OURS = Path(__file__).resolve().parent.parent / "common"


def check_not_shadowed() -> None:
    parts = [path.stem for path in _OURS.iterdir() if path.suffix == ".py" or (path / "__init__.py").exists()]
    for name in ("common", *(f"common.{part}" for part in parts)):
        spec = find_spec(name)
        if spec and spec.origin and not Path(spec.origin).resolve().is_relative_to(_OURS):
            raise ImportError(f"{spec.origin} hides gan-recsys's own {name}. Rename it, or run from another folder.")
