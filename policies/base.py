"""What plays many episodes, a turn at a time."""

from __future__ import annotations

import random
from abc import ABC, abstractmethod
from typing import Any, Self

from ..env.loop import Player
from ..env.scenario import Scenario
from ..support.errors import VivekaError


class PolicyError(VivekaError):
    """One episode was lost to the machinery, so it is counted and never scored.

    Any other exception from a policy stops the whole run.
    """


class Policy(ABC):
    """Use it inside `async with`, which loads a model or opens connections."""

    def __init__(self, name: str, **identity: Any) -> None:
        self.name = name
        # Whatever else decides its behaviour. It is saved, and has to match for a run to resume.
        self.identity = identity

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        return None

    def tokens_written(self) -> int | None:
        """Since it was entered, unfinished turns included, or None if only its replies tell.

        The progress bar asks from another thread.
        """
        return None

    @abstractmethod
    def start(self, scenario: Scenario, chance: random.Random) -> Player:
        """Begins an episode; many may be in progress. Only a baseline reads the scenario."""
