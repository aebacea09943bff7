"""The one loop that plays an episode, whoever the agent is."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ..config import EpisodeSettings
from .environment import Environment
from .episode import Episode, chat_of
from .interfaces import Interface
from .messages import Message, says
from .scenario import Scenario

Value = TypeVar("Value")
TOKEN_KINDS = ("prompt", "completion", "cached", "reasoning")  # the last two are parts of the first
NO_TOKENS = {"prompt": 0, "completion": 0}


@dataclass(slots=True)
class Reply:
    said: str | Message | None  # None when the context has no room for a whole turn
    model: str | None = None  # what says that it answered
    sampling: Mapping[str, Any] = field(default_factory=dict)  # as really sent
    tokens: Mapping[str, int] = field(default_factory=dict)  # by kind, if known

    @property
    def message(self) -> Message | None:
        return says(self.said) if isinstance(self.said, str) else self.said


class Abandoned(Exception):
    """A player raises it to leave. The episode then has no ending."""


# One episode's agent. It gets the whole chat, system prompt first, and must not change it.
Player = Callable[[Sequence[Message]], Awaitable[Reply]]
AfterTurn = Callable[[Environment], Awaitable[None]]


async def run_episode(
    env: Environment, player: Player, after_turn: AfterTurn | None = None
) -> Episode:
    """What the player raises passes through, unscored."""
    opening = env.reset().text
    messages: list[Message] = [
        {"role": "system", "content": env.system_prompt},
        {"role": "user", "content": opening},
    ]
    while env.is_playing:
        try:
            message = (await player(messages)).message
        except Abandoned:
            break
        if message is None:
            env.out_of_tokens()
            break
        env.take(message)
        if after_turn:
            await after_turn(env)
        messages += chat_of(env.last_turns)
    return env.episode


def without_waiting(work: Coroutine[Any, Any, Value]) -> Value:
    """For a player that never waits. Unlike `asyncio.run`, it is quick, and works inside a loop."""
    try:
        work.send(None)
    except StopIteration as finished:
        value: Value = finished.value
        return value
    raise RuntimeError("this player waits, so it needs an event loop")


def play_script(
    scenario: Scenario,
    actions: Iterable[str | Mapping[str, Any]],
    settings: EpisodeSettings | None = None,
    interface: Interface | None = None,
) -> Episode:
    """Plays fixed actions until they run out or the episode ends."""
    env, remaining = Environment(scenario, settings, interface=interface), iter(actions)

    async def script(_: Sequence[Message]) -> Reply:
        if (action := next(remaining, None)) is None:
            raise Abandoned
        return Reply(env.message_for(action))

    return without_waiting(run_episode(env, script))
