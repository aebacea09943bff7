"""What plays an episode, a turn at a time, and the scripted baselines."""

from __future__ import annotations

import random
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from ..env.actions import Reason, action_text
from ..env.scenario import Scenario
from ..errors import VivekaError
from ..scenarios.baselines import BASELINES
from ..scenarios.oracle import abstain


class PolicyError(VivekaError):
    """One episode was lost to the machinery, so it is counted and never scored.

    Any other exception from a policy stops the whole run.
    """


@dataclass(frozen=True, slots=True)
class Reply:
    text: str | None  # None when the context has no room for a whole turn
    model: str | None = None  # what says that it answered
    sampling: Mapping[str, Any] = field(default_factory=dict)  # as really sent
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cut_short: bool = False  # by the limit on one turn


# One episode's agent: it takes each new observation, and remembers the earlier ones itself.
Player = Callable[[str], Awaitable[Reply]]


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

    @abstractmethod
    def start(self, scenario: Scenario, system_prompt: str, chance: random.Random) -> Player:
        """Begins an episode; many may be in progress. Only a baseline reads the scenario."""


class BaselinePolicy(Policy):
    def __init__(self, name: str) -> None:
        super().__init__(name, kind="baseline")
        self._plan = BASELINES[name]

    def start(self, scenario: Scenario, system_prompt: str, chance: random.Random) -> Player:
        actions = iter(self._plan(scenario, chance))

        async def reply(_: str) -> Reply:
            return Reply(action_text(next(actions, abstain(Reason.COULD_NOT_COMPLETE))))

        return reply
