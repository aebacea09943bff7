"""What a program that is written here gets from the shell, and gives back."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from random import Random
from typing import Any, NamedTuple


def _no_shell(script: str, cwd: str, env: Mapping[str, str]) -> Exit:
    raise Failure("there is no shell to run this in")


@dataclass
class Invocation:
    name: str
    arguments: list[str]
    stdin: str
    cwd: str
    env: Mapping[str, str]
    now: int  # seconds since 1970
    fs: Any  # bashkit's virtual FileSystem
    remotes: dict[str, bytes]  # to change in place
    # By path: bashkit's own stamp on a file, and the time that it stands for while it lasts.
    times: dict[str, tuple[float, int]] = field(default_factory=dict)
    random: Callable[[], Random] = lambda: Random(0)
    shell: Callable[[str, str, Mapping[str, str]], Exit] = _no_shell  # script, cwd, variables

    def path(self, typed: str) -> str:
        return posixpath.normpath(posixpath.join(self.cwd, typed))


class Exit(NamedTuple):
    stdout: str = ""
    stderr: str = ""
    status: int = 0


class Failure(Exception):
    """Ends a program with this on its stderr. Any other exception is a bug of ours."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


Program = Callable[[Invocation], Exit]
