"""Intervals for bounded means whose observations come in clusters. See docs/evaluation.md."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

TAIL = 0.025  # each side of a 95% interval


class Metric(TypedDict):
    value: float | None
    low: float | None
    high: float | None
    n: int


@dataclass(frozen=True)
class Estimate:
    """A mean that must lie between `floor` and `ceiling`.

    A limit is found as if one more cluster had been seen, at the worst possible value, so data
    with no spread still leave doubt. For independent yes-or-no data this is Clopper-Pearson.
    """

    value: float
    variance: float  # of `value`
    clusters: float  # how many clusters of equal size the data are worth
    floor: float = 0.0
    ceiling: float = 1.0

    def low(self, tail: float = TAIL) -> float:
        return self._limit(self.ceiling, self.floor, tail)

    def high(self, tail: float = TAIL) -> float:
        return self._limit(self.floor, self.ceiling, tail)

    def _limit(self, start: float, end: float, tail: float) -> float:
        from scipy.special import betaincinv  # slow to load, and most commands never need it

        span, k = end - start, self.clusters
        share = max((self.value - start) / span, 0.0)
        if share > 1 - 1e-12:
            return end
        # The beta distribution with the mean and variance of the enlarged sample's
        # Dirichlet-weighted average.
        mean = (k * share + 1) / (k + 1)
        spread = k * k * self.variance / span**2 / (k + 1) + k * ((1 - share) / (k + 1)) ** 2
        size = max(mean * (1 - mean) * (k + 2) / spread - 1, 1.0)
        return start + span * max(
            float(betaincinv(mean * size, (1 - mean) * size, 1 - tail)), share
        )


def ratio(
    totals: Floats, counts: Floats, cluster: Indices, floor: float = 0.0, ceiling: float = 1.0
) -> Estimate | None:
    """sum(totals) / sum(counts), where only rows of different clusters are independent."""
    count = counts.sum()
    if not count:
        return None
    value = float(totals.sum() / count)
    variance = clustered_variance((totals - value * counts) / count, cluster)
    return Estimate(value, variance, effective_clusters(counts, cluster), floor, ceiling)


def clustered_variance(influence: Floats, cluster: Indices) -> float:
    """`influence` is how far each row moves the estimate."""
    return float(np.square(np.bincount(cluster, influence)).sum())


def effective_clusters(counts: Floats, cluster: Indices) -> float:
    """Kish's count: a few large clusters are worth fewer than their number."""
    return float(counts.sum() ** 2 / np.square(np.bincount(cluster, counts)).sum())


def as_metric(estimate: Estimate | None, n: float) -> Metric:
    if estimate is None:
        return {"value": None, "low": None, "high": None, "n": 0}
    return {"value": estimate.value, "low": estimate.low(), "high": estimate.high(), "n": round(n)}
