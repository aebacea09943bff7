"""What plays many episodes."""

from __future__ import annotations

import random
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence, Set
from pathlib import Path
from typing import Any, Self

from ..env.environment import Environment
from ..env.loop import AfterTurn, Player, Reply, run_episode
from ..env.messages import Message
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
        # So far, in lost episodes too. The progress bar reads them from another thread.
        self.turns = 0
        self.tokens: Counter[str] = Counter()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        return None

    def tokens_written(self) -> int:
        return self.tokens["completion"]

    def files_read(self) -> Set[Path]:
        """The user's own files that it has used so far, such as a prompt."""
        return frozenset()

    @abstractmethod
    async def play(
        self,
        env: Environment,
        chance: random.Random,
        replies: list[Reply],
        after_turn: AfterTurn | None = None,
    ) -> None:
        """Plays one episode, and adds to `replies` as it goes. Many may be in progress."""


class TurnPolicy(Policy):
    """One that is asked for each message."""

    @abstractmethod
    def start(self, scenario: Scenario, chance: random.Random) -> Player:
        """Only a baseline reads the scenario."""

    async def play(
        self,
        env: Environment,
        chance: random.Random,
        replies: list[Reply],
        after_turn: AfterTurn | None = None,
    ) -> None:
        await run_episode(env, self.counted(self.start(env.scenario, chance), replies), after_turn)

    def counted(self, player: Player, replies: list[Reply]) -> Player:
        async def noted(messages: Sequence[Message]) -> Reply:
            replies.append(reply := await player(messages))
            self.turns += reply.said is not None
            self.tokens.update(reply.tokens)
            return reply

        return noted
