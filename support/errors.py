"""Failures that are reported as a message, with no traceback."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Sequence

_MOST_FAULTS_SHOWN = 20


class VivekaError(Exception):
    """A run or a check could not finish. The message names the cause and what to change."""

    exit_status = 1


class InputError(VivekaError, ValueError):
    """A file, flag or setting is wrong."""

    exit_status = 2


def refuse_if_any(faults: Sequence[str]) -> None:
    lines = list(faults[:_MOST_FAULTS_SHOWN])
    if more := len(faults) - len(lines):
        lines.append(f"and {more:,} more")
    if lines:
        raise InputError("\n".join(lines))


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The nearest valid spelling, as a clause to end a message with."""
    nearest = difflib.get_close_matches(word[:80].lower(), list(choices), n=1, cutoff=0.5)
    return f"; did you mean {nearest[0]}?" if nearest else ""
