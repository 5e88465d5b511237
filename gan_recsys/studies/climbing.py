"""A search's first trials, which change one setting at a time. On a small budget that gains more than random draws."""

from collections.abc import Mapping, Sequence
from typing import Any

Point = dict[str, Any]

_FACTOR = 2  # of a step along a range; most optima are flat within that


def next_move(space: Mapping[str, Any], start: Point, results: Sequence[tuple[Point, float]]) -> Point | None:
    """An untried neighbour of the best trial, or None if it has none left.

    The step that led to the best trial comes first, and then steps in the settings that have been varied least.

    Args:
        space: For each setting, a list of values or a (low, high) range.
        start: The settings of the first trial.
        results: Each trial's changes to those, and its figure.
    """
    points = [{name: changes.get(name, start[name]) for name in space} for changes, _ in results]
    best = points[max(range(len(points)), key=lambda number: results[number][1])]
    best = {name: _within(best[name], space[name]) for name in space}
    moves = [(name, best | {name: _step(best[name], space[name], up)}) for name in space for up in (False, True)]

    def priority(move: tuple[str, Point]) -> tuple[bool, int]:
        name, point = move
        goes_on = best == points[-1] and best[name] != start[name]
        return not goes_on, len({tried[name] for tried in points})

    return next((point for _, point in sorted(moves, key=priority) if point not in points), None)


def _step(value: Any, values: Any, up: bool) -> Any:
    if isinstance(values, list):
        return values[min(max(values.index(value) + (1 if up else -1), 0), len(values) - 1)]
    return _within(type(value)(value * _FACTOR if up else value / _FACTOR), values)


def _within(value: Any, values: Any) -> Any:
    if isinstance(values, list):
        return value if value in values else values[0]
    return min(max(value, values[0]), values[1])
