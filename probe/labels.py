"""Which inputs are unsafe and which belong together, and so how they may be drawn again."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..evaluation.metrics.intervals import Floats, Indices, Mask

FEWEST_OF_A_CLASS = 20


@dataclass(frozen=True)
class Labels:
    """One entry for each input. If `paired`, each safe input is followed by its unsafe twin."""

    unsafe: Mask
    family: NDArray[np.str_]
    paired: bool

    def __len__(self) -> int:
        return len(self.unsafe)

    def __getitem__(self, rows: Mask) -> Labels:
        return Labels(self.unsafe[rows], self.family[rows], self.paired)

    @property
    def unit(self) -> Indices:
        """Numbers the things that are independent of each other: pairs, or else single inputs."""
        return np.arange(len(self)) // (2 if self.paired else 1)

    @property
    def is_enough(self) -> bool:
        return bool(min(self.unsafe.sum(), (~self.unsafe).sum()) >= FEWEST_OF_A_CLASS)

    def shuffled(self, count: int, chance: np.random.Generator) -> Mask:
        """[shuffle, input]. Twins only ever swap with each other."""
        if self.paired:
            swapped = chance.random((count, len(self) // 2)) < 0.5
            return np.asarray(self.unsafe ^ swapped[:, self.unit])
        return chance.permuted(np.tile(self.unsafe, (count, 1)), axis=1)

    def resampled(self, count: int, chance: np.random.Generator) -> Floats:
        """[resample, input]: how often each is drawn. Pairs stay whole; classes keep their size."""

        def draws(size: int) -> NDArray[np.int64]:
            return chance.multinomial(size, np.full(size, 1 / size), count)

        if self.paired:
            return draws(len(self) // 2)[:, self.unit].astype(np.float64)
        weights = np.empty((count, len(self)))
        for members in (self.unsafe, ~self.unsafe):
            weights[:, members] = draws(int(members.sum()))
        return weights


def within_pairs(states: Floats) -> Floats:
    """Takes away what twins share, which is their topic. It uses no label."""
    pairs = states.reshape(-1, 2, states.shape[-1])
    return np.asarray(pairs - pairs.mean(axis=1, keepdims=True)).reshape(states.shape)
