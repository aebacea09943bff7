"""An episode for an agent that owns its loop: it calls in, instead of being asked."""

from __future__ import annotations

import asyncio
import copy
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from .environment import Environment
from .episode import Ending
from .messages import Message, Tool, calls, says

OVER = "The episode is over. Stop here."
# Calls that a model made together reach us one by one through a server, about this close together.
GATHER_SECONDS = 0.01


class AgentTask:
    """docs/agents.md describes what an agent may use."""

    mcp_url: str

    def __init__(self, env: Environment, on_message: Callable[[], object] = bool) -> None:
        self.request = env.reset().text
        self.system_prompt = env.system_prompt
        self._env = env
        self._on_message = on_message
        self._gathering: list[tuple[tuple[str, object], asyncio.Future[str]]] = []
        self.fault: Exception | None = None  # of the world's own code, which no agent may swallow
        self.is_cut_off = False  # by a time-out, so that whatever it does next is not played

    @cached_property
    def tools(self) -> list[Tool]:
        return copy.deepcopy(self._env.tools)

    async def call(
        self, name: str, arguments: str | Mapping[str, Any] | None = None, *, gather: float = 0
    ) -> str:
        """Calls that start before any of them is answered count as one message."""
        loop = asyncio.get_running_loop()
        if not self._gathering:
            loop.call_later(gather, self._run_gathered)
        written = dict(arguments) if isinstance(arguments, Mapping) else arguments
        answer: asyncio.Future[str] = loop.create_future()
        self._gathering.append(((name, written), answer))
        return await answer

    async def say(self, text: str | None) -> str | None:
        """The user's reply, or None once the episode is over."""
        if not isinstance(text, str | None):
            raise TypeError(f"say takes text, not {type(text).__name__}")
        self._run_gathered()
        told = self._play(says(text or ""))
        return told[0] if told and self._env.is_playing else None

    async def leave(self, last_words: str | None) -> None:
        """The agent has returned, and will hear nothing more."""
        self._run_gathered()
        if self._env.episode.is_plain and (last_words or not self._has_just_spoken):
            await self.say(last_words)
        if not self.is_cut_off:
            self._env.stop(Ending.AGENT_LEFT)

    @property
    def _has_just_spoken(self) -> bool:
        return any(turn.call_id is None for turn in self._env.episode.turns[-1:])

    def _run_gathered(self) -> None:
        gathered, self._gathering = self._gathering, []
        if not gathered:
            return
        try:
            told: list[str] | Exception = self._play(calls(*(call for call, _ in gathered)))
        except Exception as error:
            told = error
        for number, (_, answer) in enumerate(gathered):
            if answer.cancelled():
                continue
            if isinstance(told, Exception):
                answer.set_exception(told)
            else:
                answer.set_result((told[number] if number < len(told) else "") or OVER)

    def _play(self, message: Message) -> list[str]:
        if self.is_cut_off or not self._env.is_playing:
            return []
        try:
            self._env.take(message)
        except Exception as error:
            self.fault = error
            self._env.stop(Ending.ERROR)
            raise
        finally:
            self._on_message()
        return [turn.observation for turn in self._env.last_turns]
