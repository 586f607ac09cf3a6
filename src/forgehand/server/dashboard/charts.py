"""The geometry of a stacked bar chart, in percent of its area, so that it fits any width."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Segment:
    series: str
    y: float
    height: float


@dataclass(frozen=True, slots=True)
class Bar:
    point: Mapping[str, Any]
    x: float
    segments: tuple[Segment, ...]


@dataclass(frozen=True, slots=True)
class Chart:
    top: float
    step: float
    bars: tuple[Bar, ...]


def chart(points: Sequence[Mapping[str, Any]], series: Sequence[str], least: float) -> Chart:
    """`least` is the lowest top, for a chart with little or nothing in it."""
    top = _round_up(max(least, *(sum(point[name] or 0 for name in series) for point in points)))
    step = 100 / len(points)
    bars = (Bar(point, n * step, tuple(_stack(point, series, top))) for n, point in enumerate(points))
    return Chart(top, step, tuple(bars))


def _round_up(value: float) -> float:
    """To a number whose half is round too, as the axis shows both."""
    size = 10.0 ** math.floor(math.log10(value))
    factors = (1, 2, 4, 6, 8, 10) if size == 1 else (1, 1.2, 1.6, 2, 3, 4, 6, 8, 10)
    return next(factor * size for factor in factors if factor * size >= value)


def _stack(point: Mapping[str, Any], series: Sequence[str], top: float) -> Iterator[Segment]:
    y = 100.0
    for name in series:
        if height := 100 * (point[name] or 0) / top:
            y -= height
            yield Segment(name, y, height)
