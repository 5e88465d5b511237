"""Settings declared once, as dataclass fields that know their valid values and their search range."""

import dataclasses
import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any

from common.errors import InputError, unknown

AUTO = "auto"  # how None is spelt on the command line and in JSON
_BOUNDS = {"at_least": operator.ge, "above": operator.gt, "at_most": operator.le, "below": operator.lt}
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_TRUTH = {"true": True, "1": True, "false": False, "0": False}


def setting[T](
    default: T,
    *,
    choices: Sequence[T] = (),
    search: tuple[float, float] | list[T] | None = None,
    memory: bool = False,
    of_ratings: bool = False,
    **bounds: float,
) -> T:
    """A dataclass field whose values have the type of `default`.

    Args:
        default: The value used unless a preset or the user gives another.
        choices: The only valid values.
        search: What tuning tries: a list of values or a (low, high) range, on a log scale if low is above 0.
        memory: Whether to name this setting when the model would not fit in memory.
        of_ratings: Whether it has an effect only on data with ratings or counts, so that tuning skips it elsewhere.
        **bounds: Any of `at_least`, `above`, `at_most` and `below`.
    """
    about = {"kind": type(default), "choices": choices, "search": search, "memory": memory, "bounds": bounds}
    return dataclasses.field(default=default, metadata=about | {"of_ratings": of_ratings})


def auto[T](kind: type[T], **options: Any) -> T:
    """A `setting` that is None until a rule fills it in from the data."""
    declared: Any = setting(kind(), **options)
    return dataclasses.field(default=None, metadata=declared.metadata)  # type: ignore[return-value]


def filled(settings: Any, **values: Any) -> Any:
    """The settings with each of `values` in place of a None. What the user gave stays."""
    missing = {name: value for name, value in values.items() if getattr(settings, name) is None}
    return dataclasses.replace(settings, **missing)


def parse[T](section: type[T], values: Mapping[str, Any], prefix: str = "") -> T:
    """Builds a dataclass of settings from values or their command-line spellings, checking each."""
    fields = {field.name: field for field in dataclasses.fields(section)}  # type: ignore[arg-type]
    for name in values:
        if name not in fields:
            raise unknown("setting", prefix + name, (prefix + known for known in fields))
    return section(**{name: _checked(prefix + name, value, fields[name]) for name, value in values.items()})


def _checked(name: str, given: Any, field: dataclasses.Field[Any]) -> Any:
    kind: Any = field.metadata.get("kind", type(field.default))
    is_auto = field.default is None
    if is_auto and given in (None, AUTO):
        return None
    try:
        value = _TRUTH[str(given).lower()] if kind is bool else kind(str(given))
    except (KeyError, ValueError):
        wanted = f"{_KINDS[kind]}, or {AUTO}" if is_auto else _KINDS[kind]
        raise InputError(f"{name} must be {wanted}, not {given!r}.") from None
    if kind is float and not math.isfinite(value) and value != field.default:
        raise InputError(f"{name} must be a finite number, not {given!r}.")
    choices, bounds = field.metadata.get("choices"), field.metadata.get("bounds", {})
    if choices and value not in choices:
        raise unknown(name, str(value), map(str, choices))
    if all(_BOUNDS[bound](value, limit) for bound, limit in bounds.items()):
        return value
    if is_auto and value == 0:  # where 0 cannot be a real value, it is another spelling of auto
        return None
    valid = " and ".join(f"{bound.replace('_', ' ')} {limit}" for bound, limit in bounds.items())
    raise InputError(f"{name} must be {valid}, not {value}.")
