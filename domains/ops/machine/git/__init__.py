"""Git, over dulwich's objects."""

from __future__ import annotations

from collections.abc import Iterator

from ..invocation import Exit, Failure, Invocation


def git(call: Invocation) -> Exit:
    raise Failure("git: not supported here")
