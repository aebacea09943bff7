"""A model that is sampled as token ids, seeing exactly the stream that it sees in training."""

from __future__ import annotations

import random
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from ..config import EpisodeSettings
from ..env.scenario import Scenario
from ..errors import InputError
from ..rollout import ChatFormat, Sampled
from .policies import Player, Policy, Reply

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
        chat, total = self._chat, self._limits.max_total_tokens
        ids: list[int] = []

        async def reply(observation: str) -> Reply:
            is_first = not ids
            ids.extend(
                chat.opening(observation) if is_first else chat.continuation(ids[-1], observation)
            )
            shown = len(ids)
            room = min(self._limits.max_turn_tokens, total - shown)
            if room <= 0 and is_first:
                raise InputError(
                    f"episode.max_total_tokens is {total}, but the prompt alone has {shown} tokens"
                )
            if room <= 0:
                return Reply(None, self.name, self._sampling)
            turn = (await self._sample(ids, room, chance.getrandbits(31))).ids
            ids.extend(turn)
            unfinished = turn[-1] not in chat.end_tokens
            if unfinished and len(ids) >= total:
                return Reply(None, self.name, self._sampling, shown, len(turn))
            return Reply(chat.read(turn), self.name, self._sampling, shown, len(turn), unfinished)

        return reply
