"""An agent that owns its loop: the user's own function, or any program that speaks MCP."""

from __future__ import annotations

import asyncio
import hashlib
import inspect
import os
import random
import re
import shlex
import signal
from abc import abstractmethod
from collections.abc import Set
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from subprocess import PIPE, Popen
from tempfile import TemporaryFile
from threading import current_thread, main_thread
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
from .files_read import FilesRead, is_the_users

GRACE_SECONDS = 5  # for an agent to tidy up, once its episode is over
_POLL_SECONDS = 0.02
_PIPE_BYTES = 1 << 20  # the most that a pipe holds
_CANNOT_START = (126, 127)  # as the shell reports it
_SCRIPT = r"[\w./~-]+\.(?:py|m?js|ts|sh|rb|jar)"
_MAY_BE_A_KEY = r"(?=[\w-]*\d)\w[\w-]{11,}"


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
        with self._server.serving(task) as task.mcp_url:
            # In a task of its own, so that it can neither swallow our cancelling nor cancel us.
            agent = asyncio.create_task(self._run_and_leave(task))
            try:
                with suppress(TimeoutError):
                    async with deadline:
                        await asyncio.wait([agent])
            finally:
                task.is_cut_off = agent.cancel()
                await asyncio.wait([agent], timeout=GRACE_SECONDS)
                error = agent.exception() if agent.done() and not agent.cancelled() else None
        if task.fault:
            raise task.fault
        if not env.is_playing:
            return
        if task.is_cut_off:
            raise PolicyError(
                f"{self.name} did nothing for {self._seconds:g} s (eval.timeout_seconds)"
            )
        raise error or PolicyError(f"{self.name} raised CancelledError")

    async def _run_and_leave(self, task: AgentTask) -> None:
        await task.leave(await self.run(task))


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
        program = next((word for word in words if "=" not in word), "command")
        scripts = (word for word in words if re.fullmatch(_SCRIPT, word))
        name = " ".join(Path(word).name for word in dict.fromkeys([program, *scripts]))
        # The command may hold a key, so it is never saved.
        digest = hashlib.sha256(command.encode(errors="replace")).hexdigest()
        super().__init__(name, config, kind="command", command_hash=digest)
        self._command = command
        self._running: set[_Program] = set()
        self._keys = [word for word in re.findall(_MAY_BE_A_KEY, command) if word not in name]
        named = (Path(word.rpartition("=")[2]).absolute() for word in words)
        self._files = {path: _changed_at(path) for path in named if is_the_users(path)}

    def files_read(self) -> Set[Path]:
        """Those that the command names, less any that it has written, such as a log."""
        return {path for path, time in self._files.items() if time and time == _changed_at(path)}

    async def __aenter__(self) -> Self:
        # Each program has a process group of its own, which no signal to ours would reach.
        loop = asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is signal.SIG_DFL and current_thread() is main_thread():
                loop.add_signal_handler(number, self._die_together, number)
                self._open.callback(loop.remove_signal_handler, number)
        return await super().__aenter__()

    def _die_together(self, number: int) -> None:
        for program in self._running:
            program.kill()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    async def run(self, task: AgentTask) -> str:
        try:
            program = _Program(self._command, task)
        except OSError as error:  # out of processes or open files
            raise PolicyError(f"{self.name} could not be started: {error.strerror}") from error
        self._running.add(program)
        try:
            status, said, complaint = await program.finish()
        finally:
            self._running.remove(program)
        complaint = complaint.rpartition("\n")[2]
        for key in self._keys:
            complaint = complaint.replace(key, "...")
        reason = f": {one_line(complaint)}" if complaint else ""
        if status in _CANNOT_START and not self.turns:
            raise InputError(f"--agent-command: cannot be started{reason}")
        if status:
            raise PolicyError(f"{self.name} ended with status {status}{reason}")
        return said


class _Program:
    """Not asyncio's, which loses one that is cancelled as it starts, and waits for any helper
    that still holds its output."""

    def __init__(self, command: str, task: AgentTask) -> None:
        given = {"VIVEKA_MCP_URL": task.mcp_url, "VIVEKA_SYSTEM_PROMPT": task.system_prompt}
        with TemporaryFile() as request:
            request.write(f"{task.request}\n".encode())
            request.seek(0)
            self._process = Popen(
                command,
                shell=True,
                stdin=request,
                stdout=PIPE,
                stderr=PIPE,
                env=os.environ | given,
                start_new_session=True,
            )

    async def finish(self) -> tuple[int, str, str]:
        """Its status, and the ends of its output and of its errors."""
        with self._process as process:
            assert process.stdout and process.stderr
            tails = dict.fromkeys((process.stdout.fileno(), process.stderr.fileno()), b"")
            try:
                for pipe in tails:
                    os.set_blocking(pipe, False)
                status = None
                while status is None:
                    await asyncio.sleep(_POLL_SECONDS)
                    status = process.poll()
                    for pipe, tail in tails.items():
                        with suppress(BlockingIOError):
                            tails[pipe] = (tail + os.read(pipe, _PIPE_BYTES))[-MAX_ACTION_CHARS:]
            finally:
                self.kill()
        said, complaint = (tail.decode(errors="replace").strip() for tail in tails.values())
        return status, said, complaint

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)


def _changed_at(path: Path) -> int | None:
    with suppress(OSError):
        return path.stat().st_mtime_ns if path.is_file() else None
    return None
