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
    """`chat` holds the system prompt. `sampling` describes the sampler, for the record.

    A long scenario has its own token limit, up to the `longest` stream that the sampler takes.
    """

    def __init__(
        self,
        name: str,
        chat: ChatFormat,
        sample: SeededSampler,
        limits: EpisodeSettings,
        sampling: Mapping[str, Any],
        longest: int = 0,
    ) -> None:
        super().__init__(name)
        self._chat = chat
        self._sample = sample
        self._limits = limits
        self._sampling = sampling
        self._longest = longest or limits.max_total_tokens

    def start(self, scenario: Scenario, chance: random.Random) -> Player:
        tokens = min(scenario.limits(self._limits).max_total_tokens, self._longest)
        limits = self._limits.model_copy(update={"max_total_tokens": tokens})
        require_room(self._chat, scenario.opening, limits)
        return token_player(
            Conversation(self._chat, limits),
            lambda ids, room: self._sample(ids, room, chance.getrandbits(31)),
            model=self.name,
            sampling=self._sampling,
        )
