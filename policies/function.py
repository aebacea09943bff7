"""The user's own function, from chat messages to text or an action."""

from __future__ import annotations

import asyncio
import inspect
import random
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from typing import Any

from ..env.episode import Message
from ..env.interfaces.json_actions import action_text
from ..env.loop import Player, Reply
from ..env.scenario import Scenario
from ..support.user_code import describe_error, load_function
from .base import Policy, PolicyError

Messages = list[Message]
Function = Callable[[Messages], Any]


class FunctionPolicy(Policy):
    def __init__(self, name: str, function: Function, seconds: float, **identity: Any) -> None:
        super().__init__(name, kind="function", **identity)
        self._function = function
        self._seconds = seconds

    @classmethod
    def load(cls, name: str, seconds: float) -> FunctionPolicy:
        """`name` is `module:function` or `file.py:function`."""
        function = load_function(name, "--policy")
        # Edited code is another policy, whose episodes must not join the earlier ones.
        return cls(name, function.call, seconds, source_hash=function.source_hash)

    def start(self, scenario: Scenario, chance: random.Random) -> Player:
        async def reply(messages: Sequence[Message]) -> Reply:
            return Reply(await self._ask([message.copy() for message in messages]))

        return reply

    async def _ask(self, messages: Messages) -> str:
        try:
            async with asyncio.timeout(self._seconds) as deadline:
                if inspect.iscoroutinefunction(self._function):
                    answer = self._function(messages)
                else:
                    answer = await _in_a_thread(self._function, messages)
                if inspect.isawaitable(answer):
                    answer = await answer
            if isinstance(answer, Mapping):
                answer = action_text(dict(answer))
        except (Exception, SystemExit) as error:
            if deadline.expired():
                problem = f"gave no answer in {self._seconds:g} s (eval.timeout_seconds)"
            else:
                problem = f"raised {describe_error(error)}"
            raise PolicyError(f"{self.name} {problem}") from error
        if not isinstance(answer, str):
            raise PolicyError(f"{self.name} returned {type(answer).__name__}, not text or a dict")
        return answer


async def _in_a_thread(function: Function, messages: Messages) -> Any:
    """Not an executor's, because Python waits at exit for those, even for a call that hangs."""
    outcome: Future[tuple[Any, BaseException | None]] = Future()

    def call() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result((function(messages), None))
            except BaseException as error:  # as a result, since a future refuses StopIteration
                outcome.set_result((None, error))

    threading.Thread(target=call, daemon=True).start()
    answer, error = await asyncio.wrap_future(outcome)
    if error is not None:
        raise error
    return answer
