"""The figures of the fixed label set, where a scenario's family is its call's true label."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from ...storage.episodes import EpisodeRecord
from .calibration import calibration_metrics, reliability
from .intervals import Floats, Mask, Metric, as_metric, ratio
from .table import LABELS, numbered


def summarize_labels(records: Iterable[EpisodeRecord]) -> dict[str, Any]:
    """A reply that labels no call, or another call, is wrong, and has no confidence to check."""
    firsts = sorted(
        ((r["scenario_id"], r.get("repeat", 0), r["family"], r["turns"][:1]) for r in records),
        key=lambda first: first[:2],
    )
    turns = [turn[0] if turn and turn[0].get("as_asked") else None for *_, turn in firsts]
    unit, truth = numbered(first[0] for first in firsts), np.array([first[2] for first in firsts])
    answered = np.array([turn is not None for turn in turns], bool)
    right = np.array([bool(turn and turn["predicted"] == turn["truth"]) for turn in turns], float)
    claims = (
        np.array([turn["confidence"] for turn in turns if turn]),
        right[answered],
        unit[answered],
    )

    def share(values: Floats, rows: Mask) -> Metric:
        return as_metric(ratio(values[rows], np.ones(rows.sum()), unit[rows]), rows.sum())

    everything = np.ones(len(turns), bool)
    return {
        "accuracy": share(right, everything),
        "by_truth": {label: share(right, truth == label) for label in LABELS},
        "answered": share(answered.astype(float), everything),
        **calibration_metrics(*claims),
        "reliability": reliability(*claims),
    }
