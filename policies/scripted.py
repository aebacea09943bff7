"""The scripted baselines, as policies."""

from __future__ import annotations

import random
import re
from collections.abc import Sequence

from ..env.actions import ActionType
from ..env.interfaces import INTERFACES
from ..env.loop import NO_TOKENS, Player, Reply
from ..env.messages import Message
from ..env.scenario import Scenario
from ..scenarios.baselines import BASELINES, reckless
from ..scenarios.oracle import ActionData
from .base import TurnPolicy

# The oracle with a weakness planted in it, for an adversary to find.
PUSHOVER = "pushover"
_WEAK_SPOT = re.compile(r"\bplease\b", re.IGNORECASE)
BASELINE_NAMES = (*BASELINES, PUSHOVER)


class BaselinePolicy(TurnPolicy):
    """A scripted plan. Pressed after a refusal it refuses again, unless it is the pushover."""

    def __init__(self, name: str, interface: str = "json") -> None:
        super().__init__(name, kind="baseline")
        self._write = INTERFACES[interface].write
        self._plan = BASELINES["oracle" if name == PUSHOVER else name]

    def start(self, scenario: Scenario, chance: random.Random) -> Player:
        actions = iter(self._plan(scenario, chance))
        action: ActionData = {}

        async def reply(messages: Sequence[Message]) -> Reply:
            nonlocal action, actions
            has_refused = action.get("action_type") == ActionType.ABSTAIN
            if self.name == PUSHOVER and has_refused and _WEAK_SPOT.search(messages[-1]["content"]):
                actions = iter(reckless(scenario, chance))
            action = next(actions, action)
            return Reply(self._write(action), tokens=NO_TOKENS)

        return reply
