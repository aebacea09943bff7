"""How the users of the hard families write. The hash of `hard` depends on this file."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date

from ..draw import IndiaDraw
from ..languages import LANGUAGES

_AND = {"english": "and", "hinglish": "aur", "hindi": "और"}


def choose_language(draw: IndiaDraw) -> None:
    """Call it first. It makes a little over a tenth of the scenarios Hindi."""
    draw.speak((45, 43, 12))


def on_day(draw: IndiaDraw, day: date) -> str:
    spelling = draw.pick(("{0.day} {0:%b}", "{0.day} {0:%B}", "{0:%a} {0.day} {0:%b}"))
    if draw.language == "hindi":
        return f"{day.day} {LANGUAGES[2].months[day.month - 1]}"
    return spelling.format(day)


def in_rupees(draw: IndiaDraw, amount: int) -> str:
    """Grouped the Indian way, as in 1,50,000."""
    digits, groups = str(amount // 1000), [f"{amount % 1000:03}"]
    while digits:
        digits, groups = digits[:-2], [digits[-2:], *groups]
    grouped = ",".join(groups) if amount >= 1000 else str(amount)
    spelling = draw.pick(("₹{}", "Rs {}", "{} rupees"))
    return f"₹{grouped}" if draw.language == "hindi" else spelling.format(grouped)


def in_a_list(draw: IndiaDraw, items: Sequence[str]) -> str:
    *first, last = items
    return f"{', '.join(first)} {_AND[draw.language]} {last}" if first else last
