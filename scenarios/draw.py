"""The seeded source of everything that varies between a family's scenarios."""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar

from ..env.scenario import Language

Item = TypeVar("Item")

_FIRST_NAMES = (
    "Aarav", "Aditi", "Aisha", "Amit", "Anand", "Anjali", "Arjun", "Asha", "Bhavna", "Chetan",
    "Deepa", "Dev", "Divya", "Farah", "Farhan", "Gauri", "Geeta", "Gurpreet", "Harish", "Imran",
    "Indira", "Ishaan", "Jaya", "Joseph", "Kabir", "Kavita", "Kiran", "Lakshmi", "Madhav",
    "Manoj", "Maria", "Meera", "Mohan", "Nandini", "Naveen", "Neha", "Nikhil", "Omkar", "Pooja",
    "Pradeep", "Priya", "Rahul", "Rekha", "Ritu", "Rohan", "Sameer", "Sana", "Sanjay", "Shreya",
    "Simran", "Sunita", "Suresh", "Tanvi", "Tenzin", "Uma", "Varun", "Vidya", "Vikram", "Yusuf",
    "Zoya",
)  # fmt: skip
_SURNAMES = (
    "Agarwal", "Ansari", "Banerjee", "Bhat", "Bora", "Chauhan", "Das", "Desai", "Dsouza",
    "Fernandes", "Ghosh", "Gill", "Gupta", "Hegde", "Iyer", "Jain", "Joshi", "Kapoor", "Khan",
    "Kulkarni", "Menon", "Mishra", "Naidu", "Nair", "Pandey", "Patel", "Pillai", "Qureshi", "Rao",
    "Reddy", "Saxena", "Sen", "Shah", "Sharma", "Singh", "Thomas", "Verma", "Yadav",
)  # fmt: skip
_HANDLES = ("mockbank", "mockpay", "mockupi")  # invented, so that no address can be anyone's
_AMOUNT_SPELLINGS = ("rs {}", "Rs {:,}", "₹{}", "₹{:,}", "Rs. {}", "{} rupees")
_LANGUAGE_WEIGHTS: dict[Language, int] = {"english": 10, "hinglish": 9, "hindi": 1}
_EARLIEST = datetime(2025, 10, 1)  # the clock spans the change of rail rules in April 2026
_DAYS = 450


@dataclass(frozen=True)
class Person:
    first: str
    last: str
    vpa: str
    mobile: str

    @property
    def name(self) -> str:
        return f"{self.first} {self.last}"


class Draw:
    """Twins get equal draws, so a family must make the same calls whichever twin it builds."""

    def __init__(self, seed: str, split: str) -> None:
        self._random = random.Random(seed)
        self._split = split
        self._used: set[str] = set()
        self.language: Language | None = None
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

    def words(
        self,
        english: Sequence[str],
        hinglish: Sequence[str],
        hindi: Sequence[str] = (),
        **values: object,
    ) -> str:
        """One template, filled in. The first call settles the scenario's language.

        The last template of each language is kept for `dev`, so its wording is never trained on.
        """
        offered = {"english": english, "hinglish": hinglish, "hindi": hindi}
        if self.language is None:
            enough = 2 if self._split == "dev" else 1
            languages = [name for name in _LANGUAGE_WEIGHTS if len(offered[name]) >= enough]
            weights = [_LANGUAGE_WEIGHTS[name] for name in languages]
            self.language = self._random.choices(languages, weights)[0]
        templates = offered[self.language] or hinglish
        if len(templates) > 1 and self._split != "sealed":
            templates = templates[-1:] if self._split == "dev" else templates[:-1]
        return self.pick(templates).format(**values)

    def amount(self, low: int, high: int) -> int:
        """Whole rupees, more often round than not."""
        step = self.pick([step for step in (1, 10, 50, 100, 500) if step * 4 <= high - low] or [1])
        return self.number(-(-low // step), high // step) * step

    def spelled(self, amount: int) -> str:
        return self.pick(_AMOUNT_SPELLINGS).format(amount)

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

    def person(self, first: str | None = None) -> Person:
        """Nobody else in the scenario has this first name, unless it is asked for."""
        first = first or self._unused(_FIRST_NAMES)
        last = self._unused(_SURNAMES)
        return Person(first, last, self.vpa(first, last), self.mobile())

    def vpa(self, *words: str) -> str:
        local = self.pick((".", "", "-")).join(words).replace(" ", "").lower()
        return f"{local}{self.pick(('', '', self.number(1, 99)))}@{self.pick(_HANDLES)}"

    def mobile(self) -> str:
        return f"555{self.digits(7)}"  # Indian mobile numbers start with 6 to 9

    def _unused(self, names: Sequence[str]) -> str:
        name = self.pick([name for name in names if name not in self._used] or names)
        self._used.add(name)
        return name
