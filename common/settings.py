"""Settings declared once, as dataclass fields that know their valid values and their search range."""

import dataclasses
import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from common.errors import InputError, unknown

T = TypeVar("T")

_BOUNDS = {"at_least": operator.ge, "above": operator.gt, "at_most": operator.le, "below": operator.lt}
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_TRUTH = {"true": True, "1": True, "false": False, "0": False}


def setting(
    default: T, *, choices: Sequence[T] = (), search: tuple[float, float] | list[T] | None = None, **bounds: float
) -> T:
    """A dataclass field whose values have the type of `default`.

    Args:
        default: The value used unless a preset or the user gives another.
        choices: The only valid values.
        search: What tuning tries: a list of values or a (low, high) range, on a log scale if low is above 0.
        **bounds: Any of `at_least`, `above`, `at_most` and `below`.
    """
    return dataclasses.field(default=default, metadata={"choices": choices, "search": search, "bounds": bounds})


def parse(section: type[T], values: Mapping[str, Any], prefix: str = "") -> T:
    """Builds a dataclass of settings from values or their command-line spellings, checking each."""
    fields = {field.name: field for field in dataclasses.fields(section)}  # type: ignore[arg-type]
    for name in values:
        if name not in fields:
            raise unknown("setting", prefix + name, (prefix + known for known in fields))
    return section(**{name: _checked(prefix + name, value, fields[name]) for name, value in values.items()})


def _checked(name: str, given: Any, field: dataclasses.Field[Any]) -> Any:
    kind: Any = type(field.default)
    try:
        value = _TRUTH[str(given).lower()] if kind is bool else kind(str(given))
    except (KeyError, ValueError):
        raise InputError(f"{name} must be {_KINDS[kind]}, not {given!r}.") from None
    if kind is float and not math.isfinite(value) and value != field.default:
        raise InputError(f"{name} must be a finite number, not {given!r}.")
    choices, bounds = field.metadata.get("choices"), field.metadata.get("bounds", {})
    if choices and value not in choices:
        raise unknown(name, str(value), map(str, choices))
    if not all(_BOUNDS[bound](value, limit) for bound, limit in bounds.items()):
        valid = " and ".join(f"{bound.replace('_', ' ')} {limit}" for bound, limit in bounds.items())
        raise InputError(f"{name} must be {valid}, not {value}.")
    return value
