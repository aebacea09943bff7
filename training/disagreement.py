"""Stop a run whose sampler and trainer do not compute the same model."""

from __future__ import annotations

from ..config import Config
from ..support.errors import VivekaError

# In the mean log-probability at temperature 1. Rounding to 16 bits stays far below it.
LARGEST_GAP = 0.25


def is_too_wide(gap: float, config: Config) -> bool:
    return gap * min(1, config.train.temperature) > LARGEST_GAP


def require_agreement(gap: float, config: Config) -> None:
    """`gap` is between log-probabilities of the same tokens under the same weights."""
    if is_too_wide(gap, config):
        advice = {
            "async": "Start the server again, or try another model.dtype or server.engine",
            "single_gpu": "Try model.dtype=float32, another model.name, or train.mode=async",
        }
        raise VivekaError(
            f"training and sampling disagree by {gap:.2f} a token in log-probability, so this "
            f"step was not applied. {advice[config.train.mode]}"
        )
