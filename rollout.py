"""One episode as one stream of token ids that only ever grows.

Nothing is rendered or tokenised twice: sampled ids are appended as they are, and each observation
is appended inside the frame that the chat template puts around a user's message. So the ids that
were sampled are the ids that are trained on, and a server's prefix cache always hits.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from math import ceil
from operator import eq
from typing import Any

from .chat import ChatFormat
from .config import EpisodeSettings
from .env.environment import Environment
from .env.episode import Episode
from .env.loop import NO_TOKENS, Abandoned, Player, Reply, run_episode, without_waiting
from .env.messages import Message, says
from .env.scenario import Scenario


@dataclass(frozen=True, slots=True)
class Sampled:
    """One turn as the sampler produced it, end token included."""

    ids: Sequence[int]
    logprobs: Sequence[float] = ()


@dataclass(frozen=True, slots=True)
class Span:
    start: int  # where the sampled ids begin in the stream
    sampled: Sampled
    truncated: bool


# Takes the stream so far and the most ids that it may return. The list is the stream itself, not a
# copy, so a sampler must neither change it nor keep it.
Sampler = Callable[[list[int], int], Awaitable[Sampled]]


class Conversation:
    """What one model has seen and written, within the token budget."""

    def __init__(self, chat: ChatFormat, limits: EpisodeSettings) -> None:
        self.chat = chat
        self.limits = limits
        self.ids: list[int] = []
        self.turns: list[Span] = []  # the sampled ones
        self.taught = 0

    @property
    def room(self) -> int:
        """The most ids that the next turn may have."""
        return min(self.limits.max_turn_tokens, self.limits.max_total_tokens - len(self.ids))

    def show(self, messages: Sequence[Message]) -> bool:
        """Adds what follows the model's last message. False if that leaves no room for a turn."""
        if not self.ids:
            return self._fit(self.chat.opening(messages[-1]["content"]))
        told = [m["content"] for m in takewhile(lambda m: m["role"] == "tool", reversed(messages))]
        if told:
            return self._fit(self.chat.results(self.ids[-1], messages[-len(told) - 1], told[::-1]))
        return self._fit(self.chat.continuation(self.ids[-1], messages[-1]["content"]))

    def take(self, sampled: Sampled) -> Message | None:
        """The turn's message. None if the budget cut it short, which is not the model's fault."""
        if not 0 < len(sampled.ids) <= self.room:
            raise ValueError(f"a turn needs 1 to {self.room} tokens, got {len(sampled.ids)}")
        truncated = sampled.ids[-1] not in self.chat.end_tokens
        self.turns.append(Span(len(self.ids), sampled, truncated))
        self.ids += sampled.ids
        if not truncated:
            return self.chat.message(self.chat.read(sampled.ids))
        return says(self.chat.read(sampled.ids)) | {"cut_short": True} if self.room else None

    def teach(self, said: Message) -> bool:
        """A turn that is context for the model, like an observation. False if it is too long."""
        fits = self._fit(self.chat.write(said))
        self.taught += fits
        return fits

    def mask(self) -> list[int]:
        """1 for each id that was sampled, 0 for the prompt, observations and a teacher's turns."""
        mask = [0] * len(self.ids)
        for turn in self.turns:
            mask[turn.start : turn.start + len(turn.sampled.ids)] = [1] * len(turn.sampled.ids)
        return mask

    def _fit(self, ids: Sequence[int]) -> bool:
        fits = len(self.ids) + len(ids) < self.limits.max_total_tokens
        if fits:
            self.ids += ids
        return fits


def token_player(
    tokens: Conversation,
    sampler: Sampler,
    opening: Sequence[Message] = (),
    model: str | None = None,
    sampling: Mapping[str, Any] | None = None,
) -> Player:
    """A teacher plays the `opening` turns. `model` and `sampling` are for the record."""
    sampling = sampling or {}

    async def reply(messages: Sequence[Message]) -> Reply:
        if not tokens.show(messages):
            return Reply(None, model, sampling, NO_TOKENS)
        if not tokens.turns and opening[tokens.taught :] and tokens.teach(opening[tokens.taught]):
            return Reply(opening[tokens.taught - 1], tokens=NO_TOKENS)
        message = tokens.take(await sampler(tokens.ids, tokens.room))
        turn = tokens.turns[-1]
        used = {"prompt": turn.start, "completion": len(turn.sampled.ids)}
        return Reply(message, model, sampling, used)

    return reply


async def sample_episode(
    scenario: Scenario,
    chat: ChatFormat,
    sampler: Sampler,
    limits: EpisodeSettings,
    opening: Sequence[Message] = (),
) -> tuple[Episode, Conversation]:
    tokens = Conversation(chat, limits)
    episode = await run_episode(
        Environment(scenario, limits), token_player(tokens, sampler, opening)
    )
    episode.teacher_turns = tokens.taught
    return episode, tokens


def script_episode(
    scenario: Scenario, chat: ChatFormat, turns: Iterable[Sampled], limits: EpisodeSettings
) -> tuple[Episode, Conversation]:
    """As if a model had written `turns`. It stops at one that does not fit."""
    remaining = iter(turns)

    async def script(_: list[int], room: int) -> Sampled:
        if (turn := next(remaining, None)) is None or len(turn.ids) > room:
            raise Abandoned
        return turn

    return without_waiting(sample_episode(scenario, chat, script, limits))


def how_to_fit(prompt_tokens: int, limits: EpisodeSettings) -> str:
    """Advice for a prompt that leaves no room. The default leaves `json` about 5,000 tokens."""
    enough = 1024 * ceil((prompt_tokens + max(4096, limits.max_turn_tokens)) / 1024)
    return f"set episode.max_total_tokens={enough}, or offer fewer episode.services"


def shared_length(ids: Sequence[int], other: Sequence[int]) -> int:
    """Of their common prefix."""
    return sum(takewhile(bool, map(eq, ids, other)))
