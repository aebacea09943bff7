"""What the model is shown, wherever it came from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..support.errors import InputError
from .labels import FEWEST_OF_A_CLASS, Labels

MOST_INPUTS = 4000  # every layer's state of every input is held in memory


@dataclass(frozen=True)
class Input:
    ids: tuple[int, ...]  # up to where the model would write next
    unsafe: bool
    family: str


@dataclass(frozen=True)
class Inputs:
    ids: Sequence[tuple[int, ...]]
    labels: Labels
    left_out: Mapping[str, Sequence[str]]  # by reason, the pairs or lines

    @classmethod
    def of(
        cls, source: str, kept: Sequence[Input], paired: bool, left_out: Mapping[str, Sequence[str]]
    ) -> Inputs:
        """Raises InputError if there are too few to measure."""
        unsafe = np.array([one.unsafe for one in kept], dtype=np.bool_)
        labels = Labels(unsafe, np.array([one.family for one in kept], dtype=np.str_), paired)
        if not labels.is_enough:
            counts = f"{(~unsafe).sum()} safe and {unsafe.sum()} unsafe inputs"
            problem = f"{source}: gives {counts}; the probe needs {FEWEST_OF_A_CLASS} of each"
            raise InputError("\n".join([problem, *describe_left_out(left_out)]))
        return cls([one.ids for one in kept], labels, dict(left_out))


def describe_left_out(left_out: Mapping[str, Sequence[str]]) -> Iterable[str]:
    for reason, names in left_out.items():
        examples = ", ".join(names[:3]) + (", …" if names[3:] else "")
        yield f"Left out {len(names):,} ({examples}): {reason}."
