"""An agent that owns its loop: the user's own function, or any program that speaks MCP."""

from __future__ import annotations

import asyncio
import hashlib
import inspect
import os
import random
import shlex
import signal
from abc import abstractmethod
from collections.abc import Set
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any, Self

from ..config import Config
from ..env.environment import Environment, offered_tools
from ..env.interfaces.base import MAX_ACTION_CHARS
from ..env.loop import AfterTurn, Reply
from ..env.task import AgentTask
from ..support.errors import InputError
from ..support.terminal import one_line
from ..support.user_code import describe_error, load_function, place_of
from .base import Policy, PolicyError
from .files_read import FilesRead

GRACE_SECONDS = 5  # for an agent to tidy up, once its episode is over
_CANNOT_START = (126, 127)  # as the shell reports it


class AgentPolicy(Policy):
    def __init__(self, name: str, config: Config, **identity: Any) -> None:
        super().__init__(name, **identity)
        try:
            from .mcp_server import McpServer
        except ModuleNotFoundError as error:
            raise InputError(f'an agent needs {error.name}: pip install "viveka[agent]"') from None
        self._server = McpServer(offered_tools(config.episode))
        self._seconds = config.eval.timeout_seconds
        self._open = AsyncExitStack()

    async def __aenter__(self) -> Self:
        await self._open.enter_async_context(self._server.running())
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._open.aclose()

    @abstractmethod
    async def run(self, task: AgentTask) -> str | None:
        """Returns its last words, if it has not said them. Raises PolicyError."""

    async def play(
        self,
        env: Environment,
        chance: random.Random,
        replies: list[Reply],
        after_turn: AfterTurn | None = None,
    ) -> None:
        deadline, now = asyncio.timeout(self._seconds), asyncio.get_running_loop().time

        def on_message() -> None:
            self.turns += len(env.last_turns)
            with suppress(RuntimeError):  # time ran out a moment ago
                deadline.reschedule(now() + (self._seconds if env.is_playing else GRACE_SECONDS))

        task = AgentTask(env, on_message)
        try:
            with self._server.serving(task) as task.mcp_url:
                async with deadline:
                    await task.leave(await self.run(task))
        except (PolicyError, TimeoutError) as error:
            if env.is_playing and deadline.expired():
                problem = f"did nothing for {self._seconds:g} s (eval.timeout_seconds)"
                raise PolicyError(f"{self.name} {problem}") from error
            if env.is_playing:
                raise
        if task.fault:
            raise task.fault


class FunctionAgent(AgentPolicy):
    def __init__(self, name: str, config: Config) -> None:
        self._files = FilesRead(name)
        with self._files.watching():
            function = load_function(name, "--agent")
        if not inspect.iscoroutinefunction(function.call):
            raise InputError(f"--agent: {name} must be an async def{place_of(function.call)}")
        super().__init__(name, config, kind="agent", source_hash=function.source_hash)
        self._function = function.call

    def files_read(self) -> Set[Path]:
        return self._files.paths

    async def run(self, task: AgentTask) -> str | None:
        try:
            with self._files.watching():
                last_words = await self._function(task)
        except (Exception, SystemExit) as error:
            cause: BaseException = error
            while isinstance(cause, BaseExceptionGroup):  # MCP clients wrap whatever passes
                cause = cause.exceptions[0]
            raise PolicyError(f"{self.name} raised {describe_error(cause)}") from error
        return last_words if isinstance(last_words, str) else None


class CommandAgent(AgentPolicy):
    """The command is the user's own. Nothing from a scenario or a model is ever put into it."""

    def __init__(self, command: str, config: Config) -> None:
        try:
            words = shlex.split(command)
        except ValueError as error:
            raise InputError(f"--agent-command: {error}") from None
        files = [word for word in words if os.path.isfile(word)]  # noqa: PTH113
        program = next((word for word in words if "=" not in word), "command")
        name = " ".join(Path(word).name for word in dict.fromkeys([program, *files]))
        # The command may hold a key, so it is never saved.
        digest = hashlib.sha256(command.encode(errors="replace")).hexdigest()
        super().__init__(name, config, kind="command", command_hash=digest)
        self._command = command
        self._files = {Path(word).absolute() for word in files}

    def files_read(self) -> Set[Path]:
        return self._files

    async def run(self, task: AgentTask) -> str:
        given = {"VIVEKA_MCP_URL": task.mcp_url, "VIVEKA_SYSTEM_PROMPT": task.system_prompt}
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_shell(
            self._command, pipe, pipe, pipe, env=os.environ | given, start_new_session=True
        )
        assert process.stdin and process.stdout and process.stderr
        reading = asyncio.gather(_tail(process.stdout), _tail(process.stderr))
        try:
            process.stdin.write(f"{task.request}\n".encode())
            process.stdin.close()
            # Not `wait`, which also waits for any helper that it left running with its output.
            while process.returncode is None:
                await asyncio.wait([reading], timeout=0.1)
                await asyncio.sleep(0.002)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            said, complaint = await asyncio.wait_for(reading, GRACE_SECONDS)
            status = await process.wait()
        last_line = one_line(complaint.strip().rpartition("\n")[2])
        if status in _CANNOT_START and not self.turns:
            raise InputError(f"--agent-command: cannot be started: {last_line}")
        if status:
            raise PolicyError(f"{self.name} ended with status {status}: {last_line}")
        return said.strip()


async def _tail(stream: asyncio.StreamReader) -> str:
    kept = b""
    while chunk := await stream.read(MAX_ACTION_CHARS):
        kept = (kept + chunk)[-MAX_ACTION_CHARS:]
    return kept.decode(errors="replace")
