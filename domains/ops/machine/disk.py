"""All that a command can read or change."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

HOME = "/home/dev"


class Node(NamedTuple):
    kind: Literal["file", "directory", "symlink"]
    data: bytes  # a file's content, or a link's target
    mode: int
    modified: int  # seconds since 1970


@dataclass(frozen=True)
class Machine:
    nodes: Mapping[str, Node] = field(default_factory=dict)  # by absolute path, parents included
    remotes: Mapping[str, bytes] = field(default_factory=dict)  # git's, by URL; b"" is an empty one
    cwd: str = HOME
    env: Mapping[str, str] = field(default_factory=dict)  # exported variables


class Ran(NamedTuple):
    output: str  # what it printed and its errors, in the order of a terminal
    status: int
    machine: Machine
