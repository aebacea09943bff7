"""The user's own function, from chat messages to text or an action."""

from __future__ import annotations

import asyncio
import hashlib
import importlib
import importlib.util
import inspect
import random
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from ..env.actions import action_text
from ..env.scenario import Scenario
from ..errors import InputError
from ..terminal import one_line
from .policies import Player, Policy, PolicyError, Reply

Messages = list[dict[str, str]]
Function = Callable[[Messages], Any]


class FunctionPolicy(Policy):
    def __init__(self, name: str, function: Function, seconds: float, **identity: Any) -> None:
        super().__init__(name, kind="function", **identity)
        self._function = function
        self._seconds = seconds

    @classmethod
    def load(cls, name: str, seconds: float) -> FunctionPolicy:
        """`name` is `module:function` or `file.py:function`."""
        home, _, attribute = name.rpartition(":")
        module = _import(home)
        try:
            function: Any = reduce(getattr, attribute.split("."), module)
        except AttributeError:
            function = None
        if not callable(function):
            raise InputError(f"--policy: {home} has no function named {attribute!r}")
        # Edited code is another policy, whose episodes must not join the earlier ones.
        source = Path(getattr(module, "__file__", None) or "")
        digest = hashlib.sha256(source.read_bytes()).hexdigest() if source.is_file() else None
        return cls(name, function, seconds, source_hash=digest)

    def start(self, scenario: Scenario, system_prompt: str, chance: random.Random) -> Player:
        messages = [{"role": "system", "content": system_prompt}]

        async def reply(observation: str) -> Reply:
            messages.append({"role": "user", "content": observation})
            text = await self._ask([dict(message) for message in messages])
            messages.append({"role": "assistant", "content": text})
            return Reply(text)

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
                problem = f"raised {_describe(error)}"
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


def _import(home: str) -> ModuleType:
    is_file = home.endswith(".py")
    path = Path(home).expanduser().resolve()
    if is_file and not path.is_file():
        raise InputError(f"--policy: {home}: no such file")
    # As `python file.py` and `python -m module` do, so that it can import its neighbours.
    sys.path.insert(0, str(path.parent if is_file else Path.cwd()))
    try:
        if not is_file:
            return importlib.import_module(home)
        spec = importlib.util.spec_from_file_location(f"viveka_policy_{path.stem}", path)
        assert spec is not None and spec.loader is not None
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module
    except (Exception, SystemExit) as error:
        raise InputError(f"--policy: cannot import {home}: {_describe(error)}") from None


def _describe(error: BaseException) -> str:
    """The exception, and the last line outside this file and the importer that it came from."""
    ours = (__file__, importlib.__file__, "<frozen")
    frames = [
        f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(ours)
    ]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return one_line(f"{type(error).__name__}: {error}") + place
