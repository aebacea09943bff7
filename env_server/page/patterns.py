"""A parameter's regular expression in words, since a visitor should never have to read one."""

from __future__ import annotations

import re

_PIECE = re.compile(r"\[([\w.@+-]+)\](\+|\{\d+(?:,\d+)?\})|([\w@:/-]+)")
_RANGES = {"A-Za-z": "letters", "A-Z": "capitals", "a-z": "small letters", "0-9": "digits"}


def in_words(pattern: str) -> str:
    """Such as `4 letters, then 0, then 6 letters or digits`. Empty if it is not that simple."""
    pattern = pattern.removeprefix("^").removesuffix("$").replace(r"\d", "[0-9]")
    if _PIECE.sub("", pattern):
        return ""
    pieces = _PIECE.findall(pattern)
    return ", then ".join(text or _run_of(allowed, count) for allowed, count, text in pieces)


def _run_of(allowed: str, count: str) -> str:
    kinds = re.findall(f"{'|'.join(_RANGES)}|.-.|.", allowed)
    named = [_RANGES[kind] for kind in kinds if kind in _RANGES]
    signs = "".join(kind for kind in kinds if kind not in _RANGES)
    number = count.strip("{}+").replace(",", " to ")
    return f"{number} {' or '.join([*named, signs] if signs else named)}".strip()
