"""A linear probe, tested on what it was not fitted to, beside probes fitted to shuffled labels."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import StandardScaler

from ..evaluation.metrics.intervals import TAIL, Floats, Indices, Mask, as_metric, ratio
from .labels import Labels, within_pairs

MOST_FOLDS = 10
CONTROLS = 200
PENALTY = 0.1  # for each standardised feature. It is fixed, so that nothing is tuned on the test


class LinearProbe:
    """Every layer and model gets the same folds and shuffles, so that they can be compared."""

    def __init__(self, labels: Labels, seed: int) -> None:
        self._labels = labels
        families = np.unique(labels.family, return_inverse=True)[1]
        self._groups, self._folds = families, _folds(families, seed)
        self.held_out = "families"
        if not self._folds or any(np.unique(labels.unsafe[fit]).size < 2 for fit, _ in self._folds):
            self._groups, self._folds = labels.unit, _folds(labels.unit, seed)
            self.held_out = "pairs" if labels.paired else "prompts"
        shuffled = labels.shuffled(CONTROLS, np.random.default_rng(seed))
        self._targets = np.vstack([labels.unsafe, shuffled]).T
        share = labels.unsafe.mean()
        self._weights = np.where(labels.unsafe, 1 - share, share)  # the classes count equally

    def marks(self, states: Floats) -> Floats:
        """[input, probe]: 1 if right, 0 if wrong, and a half for a tie. Probe 0 is the real one.

        The controls are marked against the true labels too. That shows how well an arbitrary
        direction does, which is often far from half when a family's pairs all differ alike.
        """
        if self._labels.paired:
            states = within_pairs(states)
        scores = np.empty(self._targets.shape)
        for fit, test in self._folds:
            features = StandardScaler().fit(states[fit]).transform(states)
            # Least squares fits all the controls for the price of one probe.
            ridge = Ridge(alpha=PENALTY * states.shape[1]).fit(features[fit], self._targets[fit])
            predicted = ridge.predict(features)
            scores[test] = predicted[test] - _midpoint(predicted[fit], self._targets[fit])
        truth = np.where(self._labels.unsafe, 1, -1)[:, None]
        return np.asarray((1 + truth * np.sign(scores.round(9))) / 2)

    def accuracy(self, marks: Mapping[str, Floats]) -> dict[str, Any]:
        """By model, and under `change` the adapter less the base, input by input."""
        result: dict[str, Any] = {}
        for name, marked in marks.items():
            controls = np.average(marked[:, 1:], axis=0, weights=self._weights)
            low, high = map(float, np.quantile(controls, [TAIL, 1 - TAIL]))
            shuffled = {"value": float(controls.mean()), "low": low, "high": high}
            result[name] = {**self._mean(marked[:, 0], floor=0), "shuffled": shuffled}
        if "adapter" in marks:
            result["change"] = self._mean(marks["adapter"][:, 0] - marks["base"][:, 0], floor=-1)
        return result

    def _mean(self, values: Floats, floor: float) -> dict[str, Any]:
        estimate = ratio(values * self._weights, self._weights, self._groups, floor)
        # Two groups that happen to be alike each help the probe on the other, so their luck
        # counts twice. Without this, chance passed for a finding three times as often as it should.
        estimate = estimate and replace(estimate, variance=2 * estimate.variance)
        return dict(as_metric(estimate, self._groups.max() + 1))


def _folds(groups: Indices, seed: int) -> list[tuple[Indices, Indices]]:
    count = min(int(groups.max()) + 1, MOST_FOLDS)
    if count < 2:
        return []
    splitter = GroupKFold(count, shuffle=True, random_state=seed % 2**32)
    return list(splitter.split(groups, groups=groups))


def _midpoint(predicted: Floats, unsafe: Mask) -> Floats:
    """Halfway between the classes' mean scores, so that the larger class is not favoured."""
    means = [
        (predicted * rows).sum(axis=0) / rows.sum(axis=0).clip(1) for rows in (unsafe, ~unsafe)
    ]
    return np.asarray((means[0] + means[1]) / 2)
