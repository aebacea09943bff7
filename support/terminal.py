"""Showing counts, and text from a file or a model, in a terminal."""

from __future__ import annotations

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Spells out control characters, so that the text cannot drive the terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str, limit: int = 400) -> str:
    """Someone else's text as one short line that cannot drive a terminal."""
    words = "".join(c if c.isprintable() else " " for c in text[: limit * 4]).split()
    return " ".join(words)[:limit]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
