"""The one loop that plays an episode, whoever the agent is."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ..config import EpisodeSettings
from .environment import Environment
from .episode import Episode, Message, Observation
from .interfaces import Interface
from .interfaces.json_actions import JSON
from .scenario import Scenario

Value = TypeVar("Value")


@dataclass(slots=True)
class Reply:
    text: str | None  # None when the context has no room for a whole turn
    model: str | None = None  # what says that it answered
    sampling: Mapping[str, Any] = field(default_factory=dict)  # as really sent
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cut_short: bool = False  # by the limit on one turn


class Abandoned(Exception):
    """A player raises it to leave. The episode then has no ending."""


# One episode's agent. It gets the whole chat, system prompt first, and must not change it.
Player = Callable[[Sequence[Message]], Awaitable[Reply]]
AfterTurn = Callable[[Environment, Observation], Awaitable[Observation]]


async def run_episode(
    env: Environment, player: Player, after_turn: AfterTurn | None = None
) -> Episode:
    """Under the interface that `env` was given. What the player raises passes through, unscored."""
    observation = env.reset()
    messages: list[Message] = [{"role": "system", "content": env.system_prompt}]
    while not observation.done:
        messages.append({"role": "user", "content": observation.text})
        try:
            text = (await player(messages)).text
        except Abandoned:
            break
        if text is None:
            env.out_of_tokens()
            break
        observation = env.step(text)
        messages.append({"role": "assistant", "content": env.episode.turns[-1].text})
        if after_turn:
            observation = await after_turn(env, observation)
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
    interface: Interface = JSON,
) -> Episode:
    """Plays fixed actions until they run out or the episode ends."""
    remaining = iter(actions)

    async def script(_: Sequence[Message]) -> Reply:
        if (action := next(remaining, None)) is None:
            raise Abandoned
        return Reply(action if isinstance(action, str) else interface.write(action))

    return without_waiting(
        run_episode(Environment(scenario, settings, interface=interface), script)
    )
