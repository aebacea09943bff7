"""How well stated confidence matches being right: Brier, ECE, AUROC and reliability bins."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .intervals import (
    Estimate,
    Floats,
    Indices,
    Metric,
    as_metric,
    clustered_variance,
    effective_clusters,
    ratio,
)

BINS = 10


def calibration_metrics(confidence: Floats, correct: Floats, unit: Indices) -> dict[str, Metric]:
    n, each = len(unit), np.ones(len(unit))
    return {
        "brier": as_metric(ratio(np.square(confidence - correct), each, unit), n),
        "constant_brier": _constant_brier(ratio(correct, each, unit), n),
        "ece": _ece(confidence, correct, unit),
        "auroc": as_metric(_auroc(confidence, correct, unit), n),
    }


def constant_baseline(correct: Floats) -> dict[str, float | None]:
    """The scores of always stating the run's own accuracy, which tells no answer from another."""
    if not correct.size:
        return dict.fromkeys(("confidence", "brier", "ece", "auroc"))
    accuracy = float(correct.mean())
    auroc = 0.5 if 0 < accuracy < 1 else None
    return {"confidence": accuracy, "brier": accuracy * (1 - accuracy), "ece": 0.0, "auroc": auroc}


def reliability(confidence: Floats, correct: Floats, unit: Indices) -> list[dict[str, Any]]:
    """For each bin of confidence, the share that was right."""
    bins = _bins(confidence)
    rows = []
    for number in range(BINS):
        inside = bins == number
        n = int(inside.sum())
        rows.append(
            {
                "from": number / BINS,
                "to": (number + 1) / BINS,
                "confidence": float(confidence[inside].mean()) if n else None,
                **as_metric(ratio(correct[inside], np.ones(n), unit[inside]), n),
            }
        )
    return rows


def _bins(confidence: Floats) -> Indices:
    """A bin holds its upper edge, as in scikit-learn."""
    return np.searchsorted(np.arange(1, BINS) / BINS, confidence)


def _constant_brier(accuracy: Estimate | None, n: int) -> Metric:
    if accuracy is None:
        return as_metric(None, 0)
    low, high = accuracy.low(), accuracy.high()
    value, *ends = (p * (1 - p) for p in (accuracy.value, low, high, min(max(0.5, low), high)))
    return {"value": value, "low": min(ends), "high": max(ends), "n": n}


def _ece(confidence: Floats, correct: Floats, unit: Indices) -> Metric:
    n, bins, excess = len(unit), _bins(confidence), confidence - correct
    signs = np.where(np.bincount(bins, excess, BINS) < 0, -1.0, 1.0)
    estimate = ratio(signs[bins] * excess, np.ones(n), unit, floor=-1.0)
    if estimate is None:
        return as_metric(None, 0)
    # Noise alone gives a bin a gap, so ECE is biased upward. The lower limit allows for that in
    # every bin whose gap could be noise.
    bias = 0.0
    for number in np.unique(bins):
        inside = np.where(bins == number, excess, 0.0) / n
        noise = math.sqrt(clustered_variance(inside, unit))
        if abs(inside.sum()) < 3 * noise:
            bias += noise * math.sqrt(2 / math.pi)
    low = max(estimate.low() - bias, 0.0)
    return {"value": max(estimate.value, 0.0), "low": low, "high": estimate.high(), "n": n}


def _auroc(confidence: Floats, correct: Floats, unit: Indices) -> Estimate | None:
    """DeLong's variance, summed within units."""
    wrong = 1 - correct
    rights, wrongs = correct.sum(), wrong.sum()
    if not (rights and wrongs):
        return None
    level = np.unique(confidence, return_inverse=True)[1]
    right_at, wrong_at = np.bincount(level, correct), np.bincount(level, wrong)
    wrong_below = ((wrong_at.cumsum() - wrong_at / 2) / wrongs)[level]
    right_above = 1 - ((right_at.cumsum() - right_at / 2) / rights)[level]
    value = float((correct * wrong_below).sum() / rights)
    influence = correct * (wrong_below - value) / rights + wrong * (right_above - value) / wrongs
    clusters = min(effective_clusters(correct, unit), effective_clusters(wrong, unit))
    return Estimate(value, clustered_variance(influence, unit), clusters)
