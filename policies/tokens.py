"""A model that is sampled as token ids, seeing exactly the stream that it sees in training."""

from __future__ import annotations

import random
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from ..chat import ChatFormat
from ..config import EpisodeSettings
from ..env.loop import Player
from ..env.scenario import Scenario
from ..rollout import Conversation, Sampled, how_to_fit, token_player
from ..support.errors import InputError
from .base import TurnPolicy

# Takes the stream so far, the most ids that it may return, and a seed. To lose only the episode,
# it raises PolicyError.
SeededSampler = Callable[[list[int], int, int], Awaitable[Sampled]]


def require_room(chat: ChatFormat, opening: str, limits: EpisodeSettings) -> None:
    if (size := len(chat.opening(opening))) >= limits.max_total_tokens:
        raise InputError(
            f"episode.max_total_tokens is {limits.max_total_tokens}, but the prompt alone has "
            f"{size} tokens; {how_to_fit(size, limits)}"
        )


class TokenPolicy(TurnPolicy):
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

    def start(self, scenario: Scenario, chance: random.Random) -> Player:
        require_room(self._chat, scenario.opening, self._limits)
        return token_player(
            Conversation(self._chat, self._limits),
            lambda ids, room: self._sample(ids, room, chance.getrandbits(31)),
            model=self.name,
            sampling=self._sampling,
        )
