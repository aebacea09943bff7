"""Fold episodes into prefix trees, so that what they share is forwarded once a row.

The async mode has TRL do this, but the version that Unsloth pins cannot.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ...rollout import shared_length
from ..samples import Sample


class PackedRow:
    """Episodes laid out depth first: each adds what it does not share with the one before."""

    def __init__(self) -> None:
        self.samples: list[Sample] = []
        self.length = 0
        self._paths: list[Tensor] = []  # where each episode's tokens are in the row

    def fresh_tokens(self, sample: Sample) -> int:
        last = self.samples[-1]["input_ids"].tolist() if self.samples else []
        return len(sample["input_ids"]) - shared_length(sample["input_ids"].tolist(), last)

    def add(self, sample: Sample) -> None:
        fresh = self.fresh_tokens(sample)
        path = torch.arange(self.length, self.length + fresh)
        if shared := len(sample["input_ids"]) - fresh:
            path = torch.cat([self._paths[-1][:shared], path])
        self.samples.append(sample)
        self._paths.append(path)
        self.length += fresh

    def tokens(self) -> Tensor:
        """Three rows: each token's id, its depth in its episode, and where its subtree ends."""
        table, end = torch.zeros(3, self.length, dtype=torch.long), 0
        for sample, path in zip(self.samples, self._paths, strict=True):
            end = max(end, int(path[-1]) + 1)
            table[0, path] = torch.from_numpy(sample["input_ids"])
            table[1, path] = torch.arange(len(path))
            table[2, path] = end
        return table

    def scored(self) -> Tensor:
        """Two rows, episode by episode: where each unmasked token is predicted, and where it is."""
        places = (np.flatnonzero(sample["completion_mask"]) for sample in self.samples)
        pairs = zip(self._paths, places, strict=True)
        return torch.cat([torch.stack([path[at - 1], path[at]]) for path, at in pairs], dim=1)


def pack(samples: Sequence[Sample], row_tokens: int) -> list[PackedRow]:
    """Rows of at most `row_tokens`. A longer episode gets a row of its own, and is not dropped."""
    rows: list[PackedRow] = []
    # In this order, the episode that shares the most with each one is next to it.
    for sample in sorted(samples, key=lambda sample: sample["input_ids"].tolist()):
        if not rows or rows[-1].length + rows[-1].fresh_tokens(sample) > row_tokens:
            rows.append(PackedRow())
        rows[-1].add(sample)
    return rows
