"""The user's own function, from chat messages to text, a message, a completion or an action."""

from __future__ import annotations

import asyncio
import contextvars
import copy
import inspect
import random
import threading
from collections.abc import Callable, Mapping, Sequence, Set
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ..config import Config
from ..env.environment import offered_tools
from ..env.interfaces import INTERFACES
from ..env.loop import Player, Reply
from ..env.messages import Message, read_message, sendable
from ..env.scenario import Scenario
from ..support.user_code import describe_error, load_function
from .base import PolicyError, TurnPolicy
from .completions import read_completion
from .endpoint_faults import Fault
from .files_read import FilesRead

Messages = list[Message]
Function = Callable[..., Any]


class FunctionPolicy(TurnPolicy):
    def __init__(
        self,
        name: str,
        function: Function,
        config: Config,
        files: FilesRead | None = None,
        **identity: Any,
    ) -> None:
        super().__init__(name, kind="function", **identity)
        with suppress(ValueError):  # some built-in functions have no signature
            if "tools" in inspect.signature(function).parameters:
                function = partial(function, tools=copy.deepcopy(offered_tools(config.episode)))
        self._function = function
        self._files = files or FilesRead(name)
        self._seconds = config.eval.timeout_seconds
        self._write = INTERFACES[config.episode.interface].write

    @classmethod
    def load(cls, name: str, config: Config) -> FunctionPolicy:
        """`name` is `module:function` or `file.py:function`."""
        with (files := FilesRead(name)).watching():
            function = load_function(name, "--policy")
        # Edited code is another policy, whose episodes must not join the earlier ones.
        return cls(name, function.call, config, files, source_hash=function.source_hash)

    def files_read(self) -> Set[Path]:
        return self._files.paths

    def start(self, scenario: Scenario, chance: random.Random) -> Player:
        async def reply(messages: Sequence[Message]) -> Reply:
            with self._files.watching():
                return await self._ask(copy.deepcopy(sendable(messages)))

        return reply

    async def _ask(self, messages: Messages) -> Reply:
        try:
            async with asyncio.timeout(self._seconds) as deadline:
                if inspect.iscoroutinefunction(self._function):
                    answer = self._function(messages)
                else:
                    answer = await _in_a_thread(self._function, messages)
                if inspect.isawaitable(answer):
                    answer = await answer
            if hasattr(answer, "model_dump"):  # as OpenAI's library gives its answers
                answer = answer.model_dump(mode="json")
            if isinstance(answer, Mapping) and "choices" in answer:
                message, tokens = read_completion(answer, turn_limit=0, parameters=())
                model = str(answer["model"]) if answer.get("model") else None
                return Reply(message, model, tokens=tokens)
            if isinstance(answer, Mapping):
                is_message = not answer.keys().isdisjoint(("role", "content", "tool_calls"))
                return Reply(read_message(answer) if is_message else self._write(dict(answer)))
        except Fault as fault:
            raise PolicyError(f"{self.name} returned no answer: {fault.message}") from None
        except (Exception, SystemExit) as error:
            if deadline.expired():
                problem = f"gave no answer in {self._seconds:g} s (eval.timeout_seconds)"
            else:
                problem = f"raised {describe_error(error)}"
            raise PolicyError(f"{self.name} {problem}") from error
        if not isinstance(answer, str):
            raise PolicyError(f"{self.name} returned {type(answer).__name__}, not text or a dict")
        return Reply(answer)


async def _in_a_thread(function: Function, messages: Messages) -> Any:
    """Not an executor's, because Python waits at exit for those, even for a call that hangs."""
    outcome: Future[tuple[Any, BaseException | None]] = Future()

    def call() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result((function(messages), None))
            except BaseException as error:  # as a result, since a future refuses StopIteration
                outcome.set_result((None, error))

    threading.Thread(target=contextvars.copy_context().run, args=[call], daemon=True).start()
    answer, error = await asyncio.wrap_future(outcome)
    if error is not None:
        raise error
    return answer
