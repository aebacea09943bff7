"""From hidden states to every figure in probe.json."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import normalize

from ..evaluation.metrics.intervals import Floats
from .indices import measure_indices
from .labels import Labels, within_pairs
from .linear import LinearProbe

States = NDArray[np.float32]  # [input, layer, width]


def middle_layers(count: int) -> range:
    """The middle half, counted from 0."""
    return range(count // 4, count - count // 4)


def pool(states: States, layers: range) -> Floats:
    return np.asarray(normalize(states[:, layers].mean(axis=1, dtype=np.float64)))


def measure(models: Mapping[str, States], labels: Labels, seed: int) -> dict[str, Any]:
    """`models` holds `base`, and perhaps `adapter`, on the same inputs."""
    depth = models["base"].shape[1]
    middle = middle_layers(depth)
    pooled = {name: pool(states, middle) for name, states in models.items()}
    probe = LinearProbe(labels, seed)
    marks = {name: probe.marks(points) for name, points in pooled.items()}

    by_layer = []
    for layer in range(depth):
        alone = range(layer, layer + 1)
        marked = {name: probe.marks(pool(states, alone)) for name, states in models.items()}
        by_layer.append({"layer": layer + 1, **probe.accuracy(marked)})

    by_family = {}
    for family in np.unique(labels.family[labels.family != ""]):
        rows = labels.family == family
        own = {name: points[rows] for name, points in pooled.items()}
        by_family[str(family)] = {
            "inputs": int(rows.sum()),
            "indices": measure_indices(own, labels[rows], seed) if labels[rows].is_enough else None,
            "accuracy": {name: float(marked[rows, 0].mean()) for name, marked in marks.items()},
        }

    twins = None
    if labels.paired:
        centred = {name: within_pairs(points) for name, points in pooled.items()}
        twins = measure_indices(centred, labels, seed)
    return {
        "pooled_layers": [middle[0] + 1, middle[-1] + 1],
        "indices": measure_indices(pooled, labels, seed),
        "indices_within_pairs": twins,
        "probe": {"held_out": probe.held_out, "pooled": probe.accuracy(marks), "layers": by_layer},
        "by_family": by_family,
    }
