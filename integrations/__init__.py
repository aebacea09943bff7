"""Viveka's episodes in other trainers. docs/integrations.md shows each."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..config import load_config
from ..evaluation.selection import select_scenarios
from ..rewards import check_extra
from .scenarios import Offered

__all__ = ["trl_environment", "trl_rollouts", "verifiers_environment"]
TRAIN_LIMIT = 1000


def trl_environment(
    split: str = "train",
    limit: int | None = None,
    config: str | None = None,
    overrides: Sequence[str] = (),
) -> Any:
    """A class for `GRPOTrainer(environment_factory=...)`. Its `dataset` is the `train_dataset`."""
    from .for_trl import environment_class

    return environment_class(
        _offered(split, limit, config, [*overrides, "episode.interface=tools"])
    )


def trl_rollouts(
    split: str = "train",
    limit: int | None = None,
    config: str | None = None,
    overrides: Sequence[str] = (),
) -> Any:
    """For `GRPOTrainer(rollout_func=...)`, in any interface. It has a `dataset` and a `reward`."""
    from .for_trl_rollouts import TrlRollouts

    return TrlRollouts(_offered(split, limit, config, overrides))


def verifiers_environment(
    split: str = "train",
    limit: int | None = None,
    config: str | None = None,
    overrides: Sequence[str] = (),
) -> Any:
    """A `verifiers.MultiTurnEnv`, in any interface."""
    from .for_verifiers import Episodes

    return Episodes(_offered(split, limit, config, overrides))


def _offered(split: str, limit: int | None, file: str | None, overrides: Sequence[str]) -> Offered:
    config = load_config(file, overrides)
    check_extra(config.reward)
    limit = limit or (TRAIN_LIMIT if split.lower() == "train" else None)
    return Offered(list(select_scenarios(split, limit, config)), config)
