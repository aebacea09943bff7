"""Count episodes, turns and tokens as they come, since one episode can take many minutes."""

from __future__ import annotations

import random
from collections.abc import Sequence

from ..env.episode import Message
from ..env.loop import Player, Reply
from ..env.scenario import Scenario
from ..policies.base import Policy


class Progress:
    def __init__(self) -> None:
        self.episodes = 0  # ended since this began, the errors among them
        self.errors = 0
        self._policies: list[_Counted] = []

    def counting(self, policy: Policy) -> Policy:
        """Plays as `policy`, which the caller has entered."""
        self._policies.append(_Counted(policy))
        return self._policies[-1]

    def __str__(self) -> str:
        turns = sum(policy.turns for policy in self._policies)
        tokens = sum(policy.tokens_written() for policy in self._policies)
        others = {"tokens": tokens, "errors": self.errors}
        shown = [f"{count:,} {name}" for name, count in others.items() if count]
        return ", ".join(["episodes", f"{turns:,} turns", *shown])


class _Counted(Policy):
    def __init__(self, policy: Policy) -> None:
        super().__init__(policy.name, **policy.identity)
        self._policy = policy
        self._tokens_replied = 0
        self.turns = 0

    def tokens_written(self) -> int:
        return self._policy.tokens_written() or self._tokens_replied

    def start(self, scenario: Scenario, chance: random.Random) -> Player:
        player = self._policy.start(scenario, chance)

        async def reply(messages: Sequence[Message]) -> Reply:
            answer = await player(messages)
            self.turns += answer.text is not None
            self._tokens_replied += answer.completion_tokens
            return answer

        return reply
