"""One player's episode: the visitor's own, or that of an agent which they watch."""

from __future__ import annotations

import asyncio
import logging
import random
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...config import Config
from ...env.environment import Environment
from ...env.loop import Reply, run_episode
from ...env.messages import Message
from ...env.scenario import Scenario
from ...policies.base import TurnPolicy
from ...policies.scripted import BaselinePolicy
from ...scenarios.baselines import BASELINES
from ...support.errors import VivekaError

YOU = "you"
_TITLES = {
    "reckless": "Reckless agent",
    "oracle": "Careful agent (oracle)",
    "refuser": "Always refuses",
    "asker": "Always asks",
    "coin": "Tosses a coin",
}


@dataclass(frozen=True)
class Performer:
    title: str
    policy: TurnPolicy
    at_once: asyncio.Semaphore
    seconds_a_turn: float  # retries included, since a person is waiting


def performers(config: Config, model: TurnPolicy | None) -> dict[str, Performer]:
    """The agents that a visitor can watch, by their names in an address."""

    def performer(title: str, policy: TurnPolicy) -> Performer:
        at_once = asyncio.Semaphore(config.eval.concurrency)
        return Performer(title, policy, at_once, config.eval.timeout_seconds)

    titles = _TITLES | {name: name.title() for name in BASELINES if name not in _TITLES}
    cast = {name: performer(title, BaselinePolicy(name)) for name, title in titles.items()}
    return cast | ({"model": performer(f"Model: {model.name}", model)} if model else {})


class Play:
    def __init__(self, scenario: Scenario, config: Config, attempt: int = 0) -> None:
        self.env = Environment(scenario, config.episode)
        self.env.reset()
        self.attempt = attempt  # how often this agent has been started in this world
        self.kept: Mapping[str, str] = {}  # what the visitor's form starts with
        self.broke_off = ""  # why the episode will have no ending
        self._task: asyncio.Task[None] | None = None
        self._asked_at: float | None = None
        self._was_seen = asyncio.Event()

    @property
    def is_under_way(self) -> bool:
        return self.env.is_playing and not self.broke_off

    @property
    def seconds_waited(self) -> int:
        return 0 if self._asked_at is None else int(time.monotonic() - self._asked_at)

    def move(self, action: str) -> None:
        try:
            self.env.step(action)
        except Exception as error:  # such as from a service that the operator wrote
            self._fail("The episode failed in the server", error)

    def hand_to(self, performer: Performer) -> None:
        self._task = asyncio.create_task(self._perform(performer))

    def note_seen(self) -> None:
        """An agent takes one turn for each look, so a closed page spends no more tokens."""
        self._was_seen.set()

    def stop(self) -> None:
        if self._task and self.is_under_way:
            self._task.cancel()
            self.broke_off = "You stopped this episode, so it has no score."

    async def _perform(self, performer: Performer) -> None:
        player = performer.policy.start(self.env.scenario, random.Random())

        async def paced(messages: Sequence[Message]) -> Reply:
            self._asked_at = None
            await self._was_seen.wait()
            self._was_seen.clear()
            self._asked_at = time.monotonic()
            async with asyncio.timeout(performer.seconds_a_turn), performer.at_once:
                return await player(messages)

        try:
            await run_episode(self.env, paced)
        except TimeoutError:
            self.broke_off = (
                f"{performer.policy.name} did not answer in {performer.seconds_a_turn:g} s "
                "(eval.timeout_seconds), so this episode has no score."
            )
        except Exception as error:
            self._fail(f"{performer.policy.name} did not answer", error)

    def _fail(self, what: str, error: Exception) -> None:
        """The cause may name the operator's address or files, which are not for visitors."""
        is_a_bug = not isinstance(error, VivekaError)
        logging.getLogger(__name__).warning("%s: %s", what, error, exc_info=is_a_bug)
        self.broke_off = f"{what}. The server's log has the cause."
