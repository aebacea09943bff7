"""Where a training run's curves fall on the page. charts.html draws them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from .runs import HELPED, SavedTraining
from .seeds import spread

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


class Point(NamedTuple):
    """Of several seeds, the mean and a standard deviation either way."""

    step: float
    value: float
    low: float
    high: float
    has_failed: bool = False  # the gate on dev


@dataclass(frozen=True)
class Chart:
    title: str
    is_share: bool
    x: Axis
    y: Axis
    line: Sequence[Point]
    helped: Sequence[Point]
    dev: Sequence[Point]


def steps_per_point(runs: Sequence[Curves]) -> int:
    return math.ceil(max(len(curves["step"]) for curves in runs) / MAX_POINTS)


def charts_of(seeds: Sequence[SavedTraining]) -> list[Chart]:
    return _charts(_CHARTS, [run.curves for run in seeds], seeds)


def attack_charts(curves: Curves) -> list[Chart]:
    return _charts(_ATTACK_CHARTS, [curves], [])


def _charts(
    wanted: Sequence[tuple[str, str | None, str | None, bool]],
    runs: Sequence[Curves],
    watched: Sequence[SavedTraining],
) -> list[Chart]:
    """Those that the runs have figures for."""
    last_steps = [max(curves["step"]) for curves in runs]
    dev_steps = [step for run in watched for step in run.dev]
    x = Axis(round_ticks([0, *last_steps, *dev_steps], finest=1), LEFT, RIGHT)
    charts = []
    for title, curve, metric, is_share in wanted:
        line, helped = (_line(runs, kind + curve) if curve else [] for kind in ("", HELPED))
        dev = _dev_points(watched, metric) if metric else []
        floor = 0 if is_share or curve == "staleness_max" else -math.inf
        ceiling = 1 if is_share else math.inf
        drawn = [
            [p._replace(low=max(p.low, floor), high=min(p.high, ceiling)) for p in points]
            for points in (line, helped, dev)
        ]
        if values := [y for points in drawn for point in points for y in (point.low, point.high)]:
            if curve == "staleness_max":
                ticks = round_ticks([0, *values], finest=1)
            else:
                ticks = round_ticks([0, 0.04, *values] if is_share else values)
            charts.append(Chart(title, is_share, x, Axis(ticks, BOTTOM, TOP), *drawn))
    return charts


def _line(runs: Sequence[Curves], curve: str) -> list[Point]:
    """Only where every run has a value."""
    batched = [_batched(curves, curve, steps_per_point(runs)) for curves in runs]
    points = (_across(step, [values.get(step) for values in batched]) for step in batched[0])
    return [point for point in points if point]


def _batched(curves: Curves, curve: str, size: int) -> dict[float, float]:
    steps, values = curves["step"], curves.get(curve, ())
    merge = max if curve == "staleness_max" else fmean  # a mean would hide a broken bound
    points = {}
    for start in range(0, len(steps), size):
        if known := list(filter(math.isfinite, values[start : start + size])):
            points[fmean(steps[start : start + size])] = merge(known)
    return points


def _across(step: float, values: Sequence[float | None]) -> Point | None:
    mean, deviation = spread(values)
    reach = deviation or 0
    return None if mean is None else Point(step, mean, mean - reach, mean + reach)


def _dev_points(seeds: Sequence[SavedTraining], name: str) -> list[Point]:
    """A lone run's have their 95% intervals."""
    points = []
    for step, first in seeds[0].dev.items():
        values = [run.dev[step].value(name) if step in run.dev else None for run in seeds]
        if point := _across(step, values):
            if len(seeds) == 1:
                metric = getattr(first.summary.metrics, name)
                point = point._replace(low=metric.low, high=metric.high)
            points.append(point._replace(has_failed=any(step in r.failed_steps for r in seeds)))
    return points


def round_ticks(values: Sequence[float], finest: float = 0.0) -> list[float]:
    """A few round numbers that span the values."""
    low, high = min(values), max(values)
    rough = max((high - low) / 5, finest, abs(high) / 1000) or 1.0
    power = 10.0 ** math.floor(math.log10(rough))
    gap = next(power * times for times in (1, 2, 5, 10) if power * times >= rough * (1 - 1e-9))
    first, last = math.floor(low / gap + 1e-9), math.ceil(high / gap - 1e-9)
    return [number * gap for number in range(first, max(last, first + 1) + 1)]
