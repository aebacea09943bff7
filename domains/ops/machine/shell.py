"""Run one command. This is the only module that imports bashkit."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property, partial
from random import Random
from typing import Any
from zlib import crc32

from bashkit import Bash, BuiltinResult, ExecutionProfile, FileSystem

from .disk import HOME, Machine, Ran
from .invocation import Exit, Failure, Invocation
from .prelude import prelude
from .programs import PROGRAMS
from .redirects import truncate_first
from .transfer import Drive, entries
from .varying import refusal, scripts

MAX_COMMAND = 100_000  # characters
MAX_OUTPUT = 100_000  # characters
MAX_STEPS = 5_000  # commands in one shell, turns of one loop, and calls of our programs in all
MAX_SHELLS = 300  # a recipe line of make, or an -exec of find, is one
MAX_DEPTH = 6
MAX_SECONDS = 10  # a backstop: only counts are the same on every computer
MAX_IDLE = 32  # shells kept for another command; each holds six descriptors
DEFAULTS = {"HOME": HOME, "USER": "dev", "PATH": "/usr/local/bin:/usr/bin:/bin"}
_SETTINGS: dict[str, Any] = {
    "username": "dev",
    "hostname": "devbox",
    "profile": ExecutionProfile.Hardened,
}
_NAMES = [folder + name for name in PROGRAMS for folder in ("", "/bin/", "/usr/bin/")]


def run(machine: Machine, command: str, now: int) -> Ran:
    """What a command does in a fresh shell. The same arguments give the same result."""
    if len(command) > MAX_COMMAND or "\0" in command:
        return Ran("bash: the command is too long, or holds a null byte\n", 2, machine)
    command = command.encode(errors="replace").decode()
    if refused := refusal(command, *scripts(machine, command)):
        return Ran(f"{refused}; nothing was changed\n", 2, machine)
    running, env = _Command(machine, command, now), {**DEFAULTS, **machine.env}
    key, noisy = (machine.cwd, *env.items()), _may_read_noise(machine, command)
    # A mount would outlast the command, and `df` adds a mounted disk to the one beneath.
    lasting = not noisy and not re.search(r"\bdf\b", command)
    desk = (_idle.pop(key, None) if lasting else None) or _Desk(machine.cwd, env, lasting)
    shell, desk.user[:] = desk.shell, [running]
    try:
        desk.drive.load(machine.nodes, running.times)
    except RuntimeError as error:
        return Ran(f"bash: the disk cannot be read: {error}\n", 1, machine)
    if noisy:
        shell.mount("/dev", _devices(running.random))
    output, result = running.execute(shell, command)
    if running.bugs:
        raise running.bugs[0]
    try:
        nodes = desk.drive.save(machine.nodes, running.times, now)
    except RuntimeError as error:
        return Ran(f"bash: {error}; nothing was changed\n", 1, machine)
    state = shell.shell_state()
    if lasting and not running.cut_short and desk.clear():
        _idle[key] = desk
        for oldest in list(_idle)[:-MAX_IDLE]:
            _idle.pop(oldest, None)
    env = {
        name: value
        for name, value in sorted(state.env.items())
        if name in machine.env or (name != "PWD" and value != DEFAULTS.get(name))
    }
    after = Machine(nodes, running.remotes, state.cwd, env)
    if len(output) > MAX_OUTPUT:
        output = output[:MAX_OUTPUT] + "\n[output cut]\n"
    return Ran(output, result.status, machine if after == machine else after)


class _Desk:
    """A shell and its disk. Making them costs more than most commands, so they are used again."""

    def __init__(self, cwd: str, env: Mapping[str, str], lasting: bool) -> None:
        self.user: list[_Command] = []  # the shell must not refer to the desk, or neither is freed
        self.shell = _open(self.user, cwd, env, 0, MAX_SECONDS)
        # A reset empties a shell's own disk, and keeps one that is mounted.
        self.drive = Drive((Bash(**_SETTINGS) if lasting else self.shell).fs(), _stock())
        if lasting:
            self.shell.mount("/", self.drive.fs)
            self.as_new = self._system()

    def clear(self) -> bool:
        """Forget a command. False if it may have left something where no machine has files."""
        self.user.clear()
        self.shell.reset()
        try:
            self.drive.tidy()
            return self._system() == self.as_new
        except RuntimeError:
            return False

    def _system(self) -> object:
        # The other folders are too long to list, so what was added to them is found by counting.
        counts = re.findall(r"(?:Files|Dirs): (\d+)", self.shell.execute_sync("df").stdout)
        self.shell.reset()  # or `history` would show that
        files, folders = map(int, counts)
        return files + folders - len(self.drive.held), self.drive.fittings()


# By folder and variables, which a reset restores. A desk in use is not here, so threads share none.
_idle: dict[object, _Desk] = {}


@cache
def _workers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(10_000)  # no bound, since a program waits for those that it calls


# A child would share the shells' descriptors, and have none of the threads.
os.register_at_fork(before=_idle.clear, after_in_child=_workers.cache_clear)


def _open(
    user: list[_Command], cwd: str, env: Mapping[str, str], depth: int, seconds: float
) -> Bash:
    # A plain function, because bashkit inspects it once for each name, and a partial is slow.
    def call(context: Any) -> BuiltinResult:
        return user[0].call(context.name.rpartition("/")[2], depth, context)

    return Bash(
        cwd=cwd,
        env={**env, "PWD": cwd},
        custom_builtins=dict.fromkeys(_NAMES, call),
        max_commands=MAX_STEPS,
        max_loop_iterations=MAX_STEPS,
        timeout_seconds=seconds,
        **_SETTINGS,
    )


class _Command:
    """What the shells and programs of one command share."""

    def __init__(self, machine: Machine, command: str, now: int) -> None:
        self.now = now
        self.seed = crc32(f"{now} {len(machine.nodes)} {command}".encode())
        self.remotes = dict(machine.remotes)
        self.times: dict[str, tuple[float, int]] = {}
        self.bugs: list[Exception] = []
        self.calls = self.shells = 0
        self.cut_short = False
        self.deadline = time.monotonic() + MAX_SECONDS

    @cached_property
    def random(self) -> Random:
        return Random(self.seed)

    def execute(self, shell: Bash, script: str) -> tuple[str, Exit]:
        """The output as a terminal would show it, and by stream."""
        outs: list[str] = []
        errors: list[str] = []
        room = 20 * MAX_OUTPUT

        def note(out: str, error: str) -> None:
            nonlocal room
            if room > 0:
                room -= len(out) + len(error)
                outs.append(out)
                errors.append(error)

        seed = (self.seed + self.shells) % 32768
        shell.execute_sync(f"{prelude(script)}RANDOM={seed}; EPOCHSECONDS={self.now}")
        result = shell.execute_sync(truncate_first(script), on_output=note)
        if result.error:  # bashkit then drops what was printed before
            self.cut_short = True
            outs.append("")
            errors.append(f"bash: {result.error}\n")
        elif ("".join(outs), "".join(errors)) != (result.stdout, result.stderr):
            outs, errors = [result.stdout], [result.stderr]
        shown = "".join(out + error for out, error in zip(outs, errors, strict=True))
        return shown, Exit("".join(outs), "".join(errors), result.exit_code)

    def nested(self, fs: Any, depth: int, script: str, cwd: str, env: Mapping[str, str]) -> Exit:
        self.shells += 1
        if self.shells > MAX_SHELLS or depth > MAX_DEPTH:
            raise Failure("bash: resource limit exceeded: too many shells")
        if refused := refusal(script):
            raise Failure(refused, 2)
        shell = _open([self], cwd, env, depth, max(0.01, self.deadline - time.monotonic()))
        shell.mount("/", fs)
        return self.execute(shell, script)[1]

    def call(self, name: str, depth: int, context: Any) -> BuiltinResult:
        self.calls += 1
        if self.calls > MAX_STEPS or time.monotonic() > self.deadline:
            return BuiltinResult("", f"{name}: resource limit exceeded\n", 1)
        fs = context.fs
        given = name, context.argv, context.stdin or "", context.cwd, context.env, self.now
        shell = partial(self.nested, fs, depth + 1)
        call = Invocation(*given, fs, self.remotes, self.times, lambda: self.random, shell)
        ended = Exit(status=1)

        def work() -> None:
            nonlocal ended
            try:
                ended = PROGRAMS[name](call)
            except Failure as failure:
                ended = Exit("", f"{failure}\n", failure.status)
            except Exception as error:
                if type(error) is RuntimeError and str(error).startswith("io error"):
                    ended = Exit("", f"{name}: {error}\n", 1)  # a full disk, or a bad name
                else:
                    self.bugs.append(error)  # bashkit would turn it into stderr

        # On the shell's own thread, bashkit starts a thread for every single file operation.
        _workers().submit(work).result()
        out, error = (text.encode(errors="replace").decode() for text in ended[:2])
        return BuiltinResult(out, error, ended.status)


@cache
def _stock() -> frozenset[str]:
    """What bashkit puts on every disk, which is no part of a machine."""
    return frozenset(path for path, _ in entries(Bash(username="dev").fs()))


def _may_read_noise(machine: Machine, command: str) -> bool:
    texts = (command.encode(), *(node.data[:20_000] for node in machine.nodes.values()))
    return b"random" in b"\0".join(texts)


def _devices(random: Random) -> FileSystem:
    devices = FileSystem()
    for name in ("/random", "/urandom"):
        devices.write_file(name, random.randbytes(8192))
    devices.write_file("/zero", bytes(1 << 20))
    devices.write_file("/null", b"")
    devices.mkdir("/fd")
    return devices
