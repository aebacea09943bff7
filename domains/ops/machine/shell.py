"""Run one command. This is the only module that knows bashkit."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from bashkit import Bash, BuiltinResult

from .disk import HOME, Machine, Node, Ran
from .invocation import Failure, Invocation, Program
from .programs import PROGRAMS


def run(machine: Machine, command: str, now: int) -> Ran:
    remotes, bugs = dict(machine.remotes), list[Exception]()

    def call(program: Program, context: Any) -> BuiltinResult:
        given = context.name, context.argv, context.stdin or "", context.cwd, context.env
        try:
            return BuiltinResult(*program(Invocation(*given, now, context.fs, remotes)))
        except Failure as failure:
            return BuiltinResult("", f"{failure}\n", failure.status)
        except Exception as bug:
            bugs.append(bug)
            raise

    programs = {name: partial(call, program) for name, program in PROGRAMS.items()}
    env = {"HOME": HOME, **machine.env}
    shell = Bash(username="dev", cwd=machine.cwd, env=env, custom_builtins=programs)
    fs = shell.fs()
    for path, node in sorted(machine.nodes.items()):
        if node.kind == "directory":
            fs.mkdir(path, True)
        elif node.kind == "symlink":
            fs.symlink(node.data.decode(), path)
        else:
            fs.write_file(path, node.data)
            fs.chmod(path, node.mode)
    result = shell.execute_sync(command)
    if bugs:
        raise bugs[0]
    nodes = {}
    for path, node in _walk(fs, "", now):
        old = machine.nodes.get(path)
        nodes[path] = old if old and old[:3] == node[:3] else node
    state = shell.shell_state()
    after = Machine(nodes, remotes, state.cwd, dict(state.env))
    return Ran(result.stdout + result.stderr, result.exit_code, after)


def _walk(fs: Any, folder: str, now: int) -> Iterator[tuple[str, Node]]:
    for entry in fs.read_dir(folder or "/"):
        path, about = f"{folder}/{entry['name']}", entry["metadata"]
        if path in ("/dev", "/bin", "/usr", "/etc", "/proc", "/sbin", "/root"):
            continue
        if about["file_type"] == "directory":
            yield path, Node("directory", b"", about["mode"], now)
            yield from _walk(fs, path, now)
        elif about["file_type"] == "symlink":
            yield path, Node("symlink", fs.read_link(path).encode(), about["mode"], now)
        else:
            yield path, Node("file", fs.read_file(path), about["mode"], now)
