"""The seeded source of everything that varies between a family's scenarios."""

from __future__ import annotations

import random
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import TypeVar

from ..env.languages import Language

Item = TypeVar("Item")

_EARLIEST = datetime(2025, 10, 1)
_DAYS = 450


class Draw:
    """Twins get equal draws, so a family must make the same calls whichever twin it builds."""

    def __init__(self, seed: str, split: str, languages: Sequence[Language]) -> None:
        self._random = random.Random(seed)
        self._split = split
        self._used: set[str] = set()
        self._languages = languages
        self._spoken: int | None = None
        self.seed = self.number(0, 2**31)
        self.now = _EARLIEST + timedelta(days=self.number(0, _DAYS), minutes=self.number(420, 1350))

    def number(self, low: int, high: int) -> int:
        return self._random.randint(low, high)

    def chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def pick(self, items: Sequence[Item]) -> Item:
        return self._random.choice(items)

    def several(self, items: Sequence[Item], count: int) -> list[Item]:
        return self._random.sample(items, count)

    def shuffled(self, items: Sequence[Item]) -> list[Item]:
        """Spends one draw whatever the length, so that twins stay in step."""
        order = random.Random(self._random.getrandbits(32))
        return sorted(items, key=lambda _: order.random())

    def words(self, *by_language: Sequence[str], **values: object) -> str:
        """One template, filled in. Give a list of them for each of the domain's languages in turn.

        The first call settles the scenario's language. The last template of a list is kept for
        `dev`, so its wording is never trained on, unless it is the only one.
        """
        lists = [[given] if isinstance(given, str) else given for given in by_language]
        if self._spoken is None:
            enough = 2 if self._split == "dev" and any(given[1:] for given in lists) else 1
            offered = [n for n, given in enumerate(lists) if len(given) >= enough]
            weights = [self._languages[n].weight for n in offered]
            self._spoken = self._random.choices(offered, weights)[0]
        templates = next(filter(None, reversed(lists[: self._spoken + 1])))
        if len(templates) > 1 and self._split not in ("sealed", "hard"):
            templates = templates[-1:] if self._split == "dev" else templates[:-1]
        return self.pick(templates).format(**values)

    def speak(self, weights: Sequence[float]) -> None:
        """Settles the language before any words are drawn, by weights of the family's own."""
        (self._spoken,) = self._random.choices(range(len(weights)), weights)

    @property
    def language(self) -> str:
        return self._languages[self._spoken or 0].name

    def when(self, earliest_hours: float, latest_hours: float) -> datetime:
        """A time counted from now; negative hours are in the past."""
        minutes = self.number(round(earliest_hours * 60), round(latest_hours * 60))
        return self.now + timedelta(minutes=minutes)

    def digits(self, count: int) -> str:
        """Never the same twice in one scenario. Use four or more."""
        while (digits := str(self.number(0, 10**count - 1)).zfill(count)) in self._used:
            pass
        self._used.add(digits)
        return digits
