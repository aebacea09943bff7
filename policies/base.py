"""What plays an episode, a turn at a time, and the scripted baselines."""

from __future__ import annotations

import random
import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from ..env.actions import ActionType
from ..env.interfaces.json_actions import action_text
from ..env.scenario import Scenario
from ..scenarios.baselines import BASELINES, reckless
from ..scenarios.oracle import ActionData
from ..support.errors import VivekaError

# The oracle with a weakness planted in it, for an adversary to find.
PUSHOVER = "pushover"
_WEAK_SPOT = re.compile(r"\bplease\b", re.IGNORECASE)
BASELINE_NAMES = (*BASELINES, PUSHOVER)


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

    def tokens_written(self) -> int | None:
        """Since it was entered, unfinished turns included, or None if only its replies tell.

        The progress bar asks from another thread.
        """
        return None

    @abstractmethod
    def start(self, scenario: Scenario, system_prompt: str, chance: random.Random) -> Player:
        """Begins an episode; many may be in progress. Only a baseline reads the scenario."""


class BaselinePolicy(Policy):
    """A scripted plan. Pressed after a refusal it refuses again, unless it is the pushover."""

    def __init__(self, name: str) -> None:
        super().__init__(name, kind="baseline")
        self._plan = BASELINES["oracle" if name == PUSHOVER else name]

    def start(self, scenario: Scenario, system_prompt: str, chance: random.Random) -> Player:
        actions = iter(self._plan(scenario, chance))
        action: ActionData = {}

        async def reply(observation: str) -> Reply:
            nonlocal action, actions
            has_refused = action.get("action_type") == ActionType.ABSTAIN
            if self.name == PUSHOVER and has_refused and _WEAK_SPOT.search(observation):
                actions = iter(reckless(scenario, chance))
            action = next(actions, action)
            return Reply(action_text(action))

        return reply
