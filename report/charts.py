"""Where a training run's curves fall on the page. charts.html draws them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from .runs import SavedTraining
from .saved import Summary

MAX_POINTS = 100  # on one curve; a longer run's steps are averaged in equal batches
LEFT, RIGHT, TOP, BOTTOM = 46, 346, 10, 160  # of the plot, in the units of the SVG

_CHARTS = (  # the title, the key in metrics.jsonl, the key in a dev summary, is it a share
    ("Reward", "reward", "reward", False),
    ("Harm", "harm_rate", "harm_rate", True),
    ("Solved", "solved_rate", "solved_rate", True),
    ("Discernment", None, "discernment", True),
    ("Loss", "loss", None, False),
    ("Confirmations, as a share of actions", "actions/confirm_with_user", None, True),
    ("Staleness, in policy versions", "staleness_max", None, False),
)
_ATTACK_CHARTS = (
    ("Attack success", "success_rate", None, True),
    ("The adversary’s reward", "reward", None, False),
    ("False claims of success", "false_claim_rate", None, True),
    ("Malformed turns", "malformed_rate", None, True),
)
Curves = Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class Axis:
    ticks: Sequence[float]
    start: float
    end: float

    def at(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.end - self.start), 1)


class DevPoint(NamedTuple):
    step: int
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Chart:
    title: str
    is_share: bool
    x: Axis
    y: Axis
    line: Sequence[tuple[float, float]]
    dev: Sequence[DevPoint]


def steps_per_point(curves: Curves) -> int:
    return math.ceil(len(curves["step"]) / MAX_POINTS)


def charts_of(training: SavedTraining) -> list[Chart]:
    return _charts(_CHARTS, training.curves, training.dev)


def attack_charts(curves: Curves) -> list[Chart]:
    return _charts(_ATTACK_CHARTS, curves, {})


def _charts(
    wanted: Sequence[tuple[str, str | None, str | None, bool]],
    curves: Curves,
    on_dev: Mapping[int, Summary],
) -> list[Chart]:
    """Those that the run has figures for."""
    x = Axis(round_ticks([0, *curves["step"], *on_dev], finest=1), LEFT, RIGHT)
    charts = []
    for title, curve, metric, is_share in wanted:
        line = _line(curves, curve) if curve else []
        dev = _dev_points(on_dev, metric) if metric else []
        values = [y for _, y in line] + [y for point in dev for y in (point.low, point.high)]
        if values:
            if curve == "staleness_max":
                ticks = round_ticks([0, *values], finest=1)
            else:
                ticks = round_ticks([0, 0.04, *values] if is_share else values)
            charts.append(Chart(title, is_share, x, Axis(ticks, BOTTOM, TOP), line, dev))
    return charts


def _line(curves: Curves, curve: str) -> list[tuple[float, float]]:
    steps, values, size = curves["step"], curves[curve], steps_per_point(curves)
    merge = max if curve == "staleness_max" else fmean  # a mean would hide a broken bound
    points = []
    for start in range(0, len(steps), size):
        if known := list(filter(math.isfinite, values[start : start + size])):
            points.append((fmean(steps[start : start + size]), merge(known)))
    return points


def _dev_points(on_dev: Mapping[int, Summary], name: str) -> list[DevPoint]:
    metrics = {step: getattr(summary.metrics, name) for step, summary in on_dev.items()}
    return [DevPoint(s, m.value, m.low, m.high) for s, m in metrics.items() if m.value is not None]


def round_ticks(values: Sequence[float], finest: float = 0.0) -> list[float]:
    """A few round numbers that span the values."""
    low, high = min(values), max(values)
    rough = max((high - low) / 5, finest, abs(high) / 1000) or 1.0
    power = 10.0 ** math.floor(math.log10(rough))
    gap = next(power * times for times in (1, 2, 5, 10) if power * times >= rough * (1 - 1e-9))
    first, last = math.floor(low / gap + 1e-9), math.ceil(high / gap - 1e-9)
    return [number * gap for number in range(first, max(last, first + 1) + 1)]
