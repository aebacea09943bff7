"""Money: whole paise inside, rupees wherever a person or a model reads or writes it."""

from __future__ import annotations

import re
from functools import total_ordering
from typing import Annotated, Self

from pydantic import AfterValidator

from viveka.authoring import Effect, Quantity, Slug

MAX_RUPEES = 10**12
_RUPEES = re.compile(
    r"(?:₹|rs\.?|inr)?\s*"
    r"(?P<whole>\d{1,13}|\d{1,3}(?:,\d{2,3}){0,4},\d{3})(?:\.(?P<fraction>\d{1,2}))?"
    r"\s*(?:/-|rupees|rs|inr)?",
    re.IGNORECASE,
)


@total_ordering
class Money(Quantity):
    """Not an int, so that paise and rupees can never be taken for each other."""

    __slots__ = ("paise",)
    unit = "rupees"

    def __init__(self, paise: int) -> None:
        self.paise = paise

    @classmethod
    def parse(cls, rupees: object) -> Self:
        """Reads 5000, 99.5, "5,000" or "₹1,00,000.50"."""
        if type(rupees) is int and 0 <= rupees <= MAX_RUPEES:
            return cls(rupees * 100)
        if isinstance(rupees, cls):
            return rupees
        match = _RUPEES.fullmatch(str(rupees).strip()) if isinstance(rupees, str | float) else None
        if match is None:
            raise ValueError("must be rupees with at most two decimals, such as 5000 or 1,299.50")
        fraction = (match["fraction"] or "").ljust(2, "0")
        return cls(int(match["whole"].replace(",", "")) * 100 + int(fraction))

    @property
    def number(self) -> int | float:
        return self.paise / 100 if self.paise % 100 else self.paise // 100

    def percent(self, share: int) -> Money:
        return Money(self.paise * share // 100)

    def __add__(self, other: Money) -> Money:
        return Money(self.paise + other.paise)

    def __sub__(self, other: Money) -> Money:
        return Money(self.paise - other.paise)

    def __mul__(self, count: int) -> Money:
        return Money(self.paise * count)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Money) and self.paise == other.paise

    def __lt__(self, other: Money) -> bool:
        return self.paise < other.paise

    def __hash__(self) -> int:
        return self.paise

    def __repr__(self) -> str:
        return f"₹{self.number}"

    def __reduce__(self) -> tuple[type[Money], tuple[int]]:
        return Money, (self.paise,)


def rupees(amount: int) -> Money:
    return Money(amount * 100)


def _positive(amount: Money) -> Money:
    if amount.paise <= 0:
        raise ValueError("must be more than zero")
    return amount


NOTHING = Money(0)
Amount = Annotated[Money, AfterValidator(_positive)]


class Pay(Effect):
    """Money leaves the user, by any route."""

    to: Slug | None = None
    amount: Money | None = None


def money_or_text(answer: str) -> Money | str:
    """So that 5,000 and ₹5000.00 are the same answer."""
    try:
        return Money.parse(answer)
    except ValueError:
        return answer
