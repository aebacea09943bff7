"""A model that is sampled as token ids, seeing exactly the stream that it sees in training."""

from __future__ import annotations

import random
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import Any

from ..config import EpisodeSettings
from ..env.scenario import Scenario
from ..rollout import ChatFormat, Conversation, Sampled, Sampler
from ..support.errors import InputError
from .base import Player, Policy, Reply

# Takes the stream so far, the most ids that it may return, and a seed. To lose only the episode,
# it raises PolicyError.
SeededSampler = Callable[[list[int], int, int], Awaitable[Sampled]]


class TokenPolicy(Policy):
    """`chat` holds the system prompt. `sampling` describes the sampler, for the record."""

    def __init__(
        self,
        name: str,
        chat: ChatFormat,
        sample: SeededSampler,
        limits: EpisodeSettings,
        sampling: Mapping[str, Any],
    ) -> None:
        super().__init__(name)
        self._chat = chat
        self._sample = sample
        self._limits = limits
        self._sampling = sampling

    def start(self, scenario: Scenario, system_prompt: str, chance: random.Random) -> Player:
        return token_player(
            Conversation(self._chat, self._limits),
            lambda ids, room: self._sample(ids, room, chance.getrandbits(31)),
            Reply(None, self.name, self._sampling),
        )


def token_player(tokens: Conversation, sampler: Sampler, silence: Reply) -> Player:
    """`silence` is the reply when there is no room. The others take their model from it."""

    async def reply(observation: str) -> Reply:
        if not tokens.show(observation):
            if tokens.ids:
                return silence
            raise InputError(
                f"episode.max_total_tokens is {tokens.limits.max_total_tokens}, but the prompt "
                f"alone has {len(tokens.chat.opening(observation))} tokens"
            )
        text = tokens.take(await sampler(tokens.ids, tokens.room))
        turn = tokens.turns[-1]
        return replace(
            silence,
            text=text,
            prompt_tokens=turn.start,
            completion_tokens=len(turn.sampled.ids),
            cut_short=turn.truncated and text is not None,
        )

    return reply
